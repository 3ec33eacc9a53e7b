"""Starts the system's Chromium or Chrome."""

import shutil

from tests.support.binaries import Missing

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")


def launch(playwright):
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        raise Missing(f"no browser was found. Put one of {', '.join(PROGRAMS)} on the PATH.")
    return playwright.chromium.launch(executable_path=program, args=["--disable-lcd-text"])
