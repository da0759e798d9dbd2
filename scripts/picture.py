"""Makes docs/top.svg: what `redkit top` shows of a small shop, run on a throw-away server."""

import logging
import math
import os
import time
from contextlib import ExitStack
from html import escape
from itertools import groupby
from pathlib import Path
from threading import Thread

import pyte

import redkit
import throwaway
from terminal import Terminal

SECONDS, COLUMNS, ROWS = 25, 118, 14
WIDTH, HEIGHT, MARGIN = 8, 19, 12  # of a cell, and around the screen
# Red, green, yellow and cyan, as pyte names them.
COLOURS = {"cd0000": "#ff7b72", "00cd00": "#56d364", "cdcd00": "#e3b341", "00cdcd": "#58c4dc"}
BARS = "▁▂▃▄▅▆▇█"
# Fonts leave gaps between these, so they are drawn: which of left, right, up and down each joins.
BORDERS = {"─": "lr", "│": "ud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu"}
STROKES = {
    "l": f"h-{WIDTH / 2}",
    "r": f"h{WIDTH / 2}",
    "u": f"v-{HEIGHT / 2}",
    "d": f"v{HEIGHT / 2}",
}


def open_shop(client: redkit.Client, stack: ExitStack) -> None:
    """The invoices' workers wait for a lock that a report never lets go of."""

    def invoice(_: redkit.Message) -> None:
        with client.lock("ledger", holder="invoice worker"):
            time.sleep(0.005)

    def report() -> None:
        time.sleep(SECONDS / 2)
        with client.lock("ledger", holder="nightly report"):
            time.sleep(SECONDS / 2 + 1)

    def call_hook(message: redkit.Message) -> None:
        if message.data == "gone":
            raise ConnectionError

    client.queue("emails").consume(lambda _: time.sleep(0.01), concurrency=4)
    client.queue("invoices").consume(invoice, concurrency=3)
    client.queue("webhooks", max_attempts=2).consume(call_hook)
    client.queue("webhooks").send_many(["gone"] * 3)
    client.queue("thumbnails").pause()
    stack.enter_context(client.semaphore("exports", 4, holder="export").acquire())
    Thread(target=report).start()


def trade(client: redkit.Client, top: Terminal) -> None:
    started = time.monotonic()
    while (now := time.monotonic() - started) < SECONDS:
        for phase, (name, most) in enumerate(
            {"emails": 60, "invoices": 12, "webhooks": 7, "thumbnails": 3}.items()
        ):
            count = round(most * (0.6 + 0.4 * math.sin(now / 2 + phase * 2)))
            client.queue(name).send_many(range(count))
        time.sleep(0.1)
        top.read()


def svg(screen: pyte.Screen) -> str:
    shapes, border = [], ""
    for row in range(screen.lines):
        y, cells = MARGIN + row * HEIGHT, enumerate(screen.buffer[row][x] for x in range(COLUMNS))
        letters: list[tuple[str, int, int, str]] = []
        for column, cell in cells:
            x, colour = MARGIN + column * WIDTH, COLOURS.get(cell.fg, "#d1d7e0")
            if cell.data in BORDERS:
                middle = f"M{x + WIDTH / 2} {y + HEIGHT / 2}"
                border += "".join(middle + STROKES[side] for side in BORDERS[cell.data])
            elif cell.data in BARS:
                tall = (BARS.index(cell.data) + 1) * 2
                place = f'x="{x}" y="{y + HEIGHT - 2 - tall}" width="{WIDTH - 1}" height="{tall}"'
                shapes.append(f'<rect {place} fill="{colour}"/>')
            elif cell.data != " ":
                style = f'fill="{colour}"' + ' font-weight="bold"' * cell.bold
                # Letters with no space between them have the same second item.
                letters.append((style, column - len(letters), x, cell.data))
        for (style, _), word in groupby(letters, lambda letter: letter[:2]):
            *_, places, text = zip(*word, strict=True)
            place = f'x="{places[0]}" y="{y + 14}"'
            shapes.append(f"<text {place} {style}>{escape(''.join(text))}</text>")
    size = f'width="{COLUMNS * WIDTH + 2 * MARGIN}" height="{ROWS * HEIGHT + 2 * MARGIN}"'
    box = f"0 0 {COLUMNS * WIDTH + 2 * MARGIN} {ROWS * HEIGHT + 2 * MARGIN}"
    font = 'font-family="ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace" font-size="13"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{box}" {font}>',
        f'<title>redkit top</title><rect {size} rx="8" fill="#11151c"/>',
        f'<path d="{border}" stroke="#4b5563" fill="none"/>',
    ]
    return "\n".join([*head, *shapes, "</svg>\n"])


def main() -> None:
    throwaway.clean_up_on_sigterm()
    logging.disable()
    with ExitStack() as stack:
        url = stack.enter_context(throwaway.server()).url
        client = stack.enter_context(redkit.connect(url))
        open_shop(client, stack)
        top = Terminal(["redkit", "top", "--url", url], os.environ, COLUMNS, ROWS)
        stack.callback(top.close)
        trade(client, top)
        print(top.text)
        (Path(__file__).parents[1] / "docs/top.svg").write_text(svg(top.screen), encoding="utf-8")


if __name__ == "__main__":
    main()
