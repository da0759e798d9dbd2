"""Every program in the README and the docs runs, on an empty server, and does what it says."""

import functools
import os
import re
import subprocess
from urllib.parse import urlsplit

import pytest
from blocks import BLOCKS, LANGUAGES, PAGES, ROOT
from markdown_it import MarkdownIt

NOT_PROGRAMS = {"", "text", "sh", "console", "toml", "yaml", "json", "cmake"}


@pytest.fixture(scope="module")
def runner():
    return functools.cache(lambda language: LANGUAGES[language]())


@pytest.mark.timeout(600)
@pytest.mark.parametrize("block", [one for one in BLOCKS if one.language in LANGUAGES], ids=str)
def test_a_block_does_what_it_says(runner, server, block):
    command, env = runner(block.language)(block), {**os.environ, "REDIS_URL": server.url}
    ran = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    for text in block.claims("prints"):
        assert text in ran.stdout.splitlines()
    for text in block.claims("logs"):
        assert text in ran.stderr
    # A handler's error is only logged.
    assert block.claims("logs") or not ran.stderr, ran.stderr


def test_no_block_escapes_under_another_name_for_its_language():
    assert [str(one) for one in BLOCKS if one.language not in {*LANGUAGES, *NOT_PROGRAMS}] == []


@functools.cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors_of(page):
    tokens = tokens_of(page)
    titles = (tokens[at + 1].content for at, one in enumerate(tokens) if one.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def links_of(page):
    """The file and the anchor of each link and picture that points into the repository."""
    for token in (child for parent in tokens_of(page) for child in parent.children or ()):
        url = urlsplit(token.attrs.get("href") or token.attrs.get("src") or "unlinked:")
        if not url.scheme:
            yield (page.parent / url.path).resolve() if url.path else page, url.fragment


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in links_of(page):
        assert path.exists()
        assert not anchor or anchor in anchors_of(path), path


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {path for path, _ in links_of(ROOT / "README.md")} == set()
