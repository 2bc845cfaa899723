import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepglass.base.errors import StepglassError
from stepglass.tools.builtin.web.urls import (
    is_private,
    looks_private,
    parse_url,
    same_site,
    typed_urls,
)


@pytest.mark.parametrize(
    ("words", "url"),
    [
        ("Read https://example.com/a.", "https://example.com/a"),
        ("看看https://example.com/a?b=1这个页面", "https://example.com/a?b=1"),
        ("看看example.com/a，然后总结", "https://example.com/a"),
        ("打开www.example.com吧", "http://www.example.com/"),
        ("比较a.example/x和b.example/y的区别", "https://b.example/y"),
        ("（https://example.com/wiki/杭州）", "https://example.com/wiki/%e6%9d%ad%e5%b7%9e"),
        ("(see https://example.com/Go_(game)).", "https://example.com/Go_(game)"),
        ("[https://a.example/](https://b.example/x)", "https://b.example/x"),
        ("https://a.example/,https://b.example/", "https://b.example"),
        ("HTTPS://Example.COM:443/a#top", "https://example.com/a"),
        ("what is on localhost:8000/status?", "http://localhost:8000/status"),
        ("192.168.1.1上有什么", "192.168.1.1"),
        ("<http://[::1]:8000/>", "http://[::1]:8000"),
        ("https://例子.example/ 是什么", "https://xn--fsqu00a.example/"),
    ],
)
def test_a_typed_url_is_found(words, url):
    assert parse_url(url) in typed_urls(words)


@pytest.mark.parametrize(
    ("words", "url"),
    [
        ("https://example.com/a", "https://example.com/a?data=secret"),
        ("https://example.com/a", "https://example.com/a/secret"),
        ("https://example.com/abc", "https://example.com/ab"),
        ("https://example.com/a", "https://example.com/A"),
        ("https://example.com/a", "http://example.com/a"),
        ("example.com", "https://secret.example.com/"),
        ("example.com", "https://example.com:8443/"),
        ("www.example.com", "https://example.com/"),
        ("mail bob.smith@example.com", "https://example.com/"),
        ("mail bob.smith@example.com", "https://bob.smith/"),
        ("https://a.example/?next=http://10.0.0.1/", "http://10.0.0.1/"),
    ],
)
def test_a_url_that_only_resembles_a_typed_one_is_not_typed(words, url):
    assert parse_url(url) not in typed_urls(words)


@given(st.lists(st.sampled_from([*"a1.:/@[]()%#?-， 杭\\\ud800İ", "http://", "localhost"])))
def test_any_words_can_be_searched_and_a_found_url_keeps_its_spelling(pieces):
    for url in typed_urls("".join(pieces)):
        assert parse_url(str(url)) == url


@pytest.mark.parametrize(
    "url",
    [
        *("file:///notes.txt", "ftp://example.com/", "javascript:alert(1)", "", "http://"),
        *("https://a.example@b.example/", "https://a.example\\.b.example/", "http://a:99999/"),
        "https://example.com/" + "a" * 5000,
    ],
)
def test_only_plain_web_addresses_are_accepted(url):
    with pytest.raises(StepglassError, match="cannot be fetched"):
        parse_url(url)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.1.1"),
        *("100.64.0.1", "224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1"),
        *("::ffff:10.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::", "::127.0.0.1"),
    ],
)
def test_private_addresses_are_known_in_every_form(address):
    assert is_private(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"])
def test_public_addresses_are_not_private(address):
    assert not is_private(address)


def test_some_names_are_private_on_their_face():
    assert all(map(looks_private, ["localhost", "localhost.", "nas", "2130706433", "nas.local"]))
    assert not any(map(looks_private, ["example.com", "local.example.com"]))


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("http://example.com/", "https://www.example.com/en", True),
        ("https://example.com/", "http://example.com/", False),
        ("https://example.com/", "https://example.com:8443/", False),
        ("https://a.example.com/", "https://b.example.com/", False),
    ],
)
def test_a_site_is_one_host(before, after, same):
    assert same_site(parse_url(before), parse_url(after)) is same
