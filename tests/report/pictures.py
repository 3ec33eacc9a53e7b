"""Makes the pictures in docs/images from the demo: python -m tests.report.pictures"""

import io
import os
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from resettle.cli.demo import demo_snapshot
from resettle.policy.presets import preset
from resettle.report.build import plan_report
from resettle.report.formats import terminal
from resettle.report.next_step import Invocation
from tests.report.browser import launch
from tests.report.samples import Terminal, rendered

IMAGES = Path(__file__).parents[2] / "docs/images"
COLOURS = [(17, 21, 27), (255, 141, 148), (82, 207, 146), (242, 180, 80), (112, 169, 255), (194, 162, 248),
           (92, 200, 222), (228, 232, 238)]  # fmt: skip
WINDOW = (
    '<pre style="display:inline-block; margin:0; padding:18px 22px; background:{background}; color:{foreground}; '
    "font:14px/19px 'DejaVu Sans Mono',monospace\">{code}</pre>"
)


def terminal_page(report):
    os.environ.pop("NO_COLOR", None)
    os.environ.update(COLUMNS="100", TERM="xterm-256color")
    stream, console = Terminal(), Console(file=io.StringIO(), record=True, width=100)
    terminal.write(report, stream, Invocation(policy=(), files=("--demo",)))
    lines = stream.getvalue().splitlines()
    advice = next(at for at, line in enumerate(lines) if "Advice" in line)
    command = "$ resettle plan --demo"
    console.print(Text.from_ansi("\n".join([command, *lines[:advice], "..."])))
    theme = TerminalTheme(COLOURS[0], COLOURS[-1], COLOURS)
    return '<meta charset="utf-8">' + console.export_html(theme=theme, code_format=WINDOW, inline_styles=True)


def main():
    report = plan_report(demo_snapshot(), preset("first-report"))
    IMAGES.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        context = launch(playwright).new_context(offline=True, viewport={"width": 1240, "height": 800})
        screen, page = context.new_page(), context.new_page()
        screen.set_content(terminal_page(report))
        screen.locator("pre").screenshot(path=IMAGES / "terminal.png")
        page.set_content(rendered(report, "html"))
        area = {"x": 0, "y": 0, "width": 1240, "height": page.locator("#advice").bounding_box()["y"]}
        page.screenshot(path=IMAGES / "html.png", full_page=True, clip=area)


if __name__ == "__main__":
    main()
