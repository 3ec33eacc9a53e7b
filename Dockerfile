# Any image whose python3 is 3.11 or later and has the venv module.
ARG BASE_IMAGE=docker.io/library/python:3.13-slim

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir 'uv>=0.9'
# The bytecode is compiled here because the root file system is read-only when the image runs.
ENV UV_PROJECT_ENVIRONMENT=/opt/resettle UV_PYTHON_DOWNLOADS=never UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-install-project
COPY README.md ./
COPY controller controller
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-editable

FROM ${BASE_IMAGE}
COPY --from=build /opt/resettle /opt/resettle
ENV PATH=/opt/resettle/bin:/usr/local/bin:/usr/bin:/bin PYTHONDONTWRITEBYTECODE=1
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["resettle"]
CMD ["operator", "--listen=:8080"]
