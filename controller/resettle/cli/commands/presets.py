"""`presets`: lists the ready policies, or prints one."""

from resettle.policy.presets import preset_names, preset_text


def presets(name: str | None) -> None:
    if name is not None:
        print(preset_text(name), end="")
        return
    names = preset_names()
    width = max(map(len, names))
    for each in names:
        # Each file's first line says what it is for.
        about = preset_text(each).partition("\n")[0].removeprefix("# ")
        print(f"{each:<{width}}  {about}")
