import re
from html import unescape

import pytest

from stepglass.ui.chat.markdown_blocks import next_piece
from stepglass.ui.chat.markdown_html import clipboard_html, to_html


def html(text):
    drawn = to_html(next_piece(text, 0, None), lambda latex, alone: f"⟦{latex}⟧")
    return unescape(re.sub(r"</?p>", "", drawn))


SUMS = [
    "The box is 12*3*4 = 144 cm3.",
    "长*宽*高 = 2*3*5",
    "2**10 and 3**4",
    "体积是长*宽*高",
    "单价*数量*折扣＝总价",
    "单价*数量*折扣",
    "按本金*利率*天数付息",
    "（长+宽）*2*高",
    "3米*4米*5米",
    "width*height*depth",
    "(a+b)*(c+d)*e and 5%*2*x",
    "x**2 + y**2, a**b + c**d, 2**-1 or 3**-2",
    "2*π*r and 2 * 3 * 4",
    "Call 138****1234 or 139****5678",
    "张**、李**",
]
PRICES = [
    "Plans cost $5-$10, or 20$ a year.",
    "Prix : 5$/mois ou 50$/an",
    "Only $59(save $100)",
    "R$ 12,29 ou R$ 15,83",
    "Set $HOME/$USER first",
    "3~5天，10~20元",
    "原价$30，现价25$。",
    "US$5 or CA$ 7, $3/month or 30$",
    "Cost ($) and tax ($)",
    "It is rated $$ or $$$",
    "=SUM($A$1:$B$2) in $(pwd)/$(name)",
]
PATHS = [
    r"Saved to C:\Users\me\.config\_old\#1.txt",
    r"Open \\server\share\report.xlsx",
    r"See D:\My Old Files\_drafts\(new)\[1].txt and E:\.git",
    r"Use %APPDATA%\.cache, ..\.env or .\_build",
    r"In src\_old\a.txt and \\nas\c$\a\d$",
    r"文件在C:\资料\_旧\#1.txt里",
    r"Delete C:\logs\*.txt and C:\tmp\*.bak",
    r"Match \d+\.\d+",
    "It is in C:\\Temp\\",
]
NAMES = [
    "Edit __init__.py first",
    'if __name__ == "__main__": calls __repr__ and __FILE__',
    "Remove __pycache__, _old_.txt and lib/_a_/b",
    "Find *.py,*.txt or src/**/*.js and lib/**/*.css",
    "SELECT COUNT(*), SUM(*) with '*' or '*'",
    "f(*args, **kwargs) and snake_case_name",
]


@pytest.mark.parametrize("text", SUMS + PRICES + PATHS + NAMES)
def test_sums_prices_paths_and_names_are_shown_as_written(text):
    assert html(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It costs **$4** now and **$6** later.", "It costs <b>$4</b> now and <b>$6</b> later."),
        (
            "*one*, _two_, __bold__ and ***both***",
            "<i>one</i>, <i>two</i>, <b>bold</b> and <i><b>both</b></i>",
        ),
        ("**12*3*4** and **area = w*h**", "<b>12*3*4</b> and <b>area = w*h</b>"),
        ("**2**10 is 1024**", "<b>2**10 is 1024</b>"),
        (
            "(*see below*) the *n*th, *(aside)*.",
            "(<i>see below</i>) the <i>n</i>th, <i>(aside)</i>.",
        ),
        (
            "**B**old, un**believ**able, **a**/**b**",
            "<b>B</b>old, un<b>believ</b>able, <b>a</b>/<b>b</b>",
        ),
        ("**.env** is **50%**, **f(x)**.", "<b>.env</b> is <b>50%</b>, <b>f(x)</b>."),
        ("注：*重点*内容，共**3**个", "注：<i>重点</i>内容，共<b>3</b>个"),
        ("用Python**很好**。**注意：**2个", "用Python<b>很好</b>。<b>注意：</b>2个"),
        ("**（一）总则**：用**API**调用", "<b>（一）总则</b>：用<b>API</b>调用"),
        ("**C:\\Temp\\_a** and **D:\\x\\**", "<b>C:\\Temp\\_a</b> and <b>D:\\x\\</b>"),
        (r"\*plain\* a\_b 1\. \$5 C:\\Users\\me", r"*plain* a_b 1. $5 C:\Users\me"),
        ("$2x + 1$, $5$, $a*b*c$, $f(x)$, $3, 4$", "⟦2x + 1⟧, ⟦5⟧, ⟦a*b*c⟧, ⟦f(x)⟧, ⟦3, 4⟧"),
        (r"m$^2$, 5$\times$ 3, 设$x$为$\$5$", r"m⟦^2⟧, 5⟦\times⟧ 3, 设⟦x⟧为⟦\$5⟧"),
        (r"$利润 = 收入 - 成本$ and $$ x $$", "⟦利润 = 收入 - 成本⟧ and ⟦x⟧"),
        (
            r"Let $f:\mathbb{R}\to X$, so $y$ is \(\alpha\)",
            r"Let ⟦f:\mathbb{R}\to X⟧, so ⟦y⟧ is ⟦\alpha⟧",
        ),
        (r"$f:\mathbb{R}$,$g:\mathbb{N}$", r"⟦f:\mathbb{R}⟧,⟦g:\mathbb{N}⟧"),
    ],
)
def test_real_emphasis_escapes_and_formulas_still_work(text, expected):
    assert html(text).replace("strong>", "b>").replace("em>", "i>") == expected


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| cond | $P(A|B)$ | Bayes |", ["cond", "⟦P(A|B)⟧", "Bayes"]),
        (r"| $|x|$ | \(a | b\) | `a || b` |", ["⟦|x|⟧", "⟦a | b⟧", "<code>a || b</code>"]),
        (r"| $P(A\|B)$ | a \| b | c |", ["⟦P(A|B)⟧", "a | b", "c"]),
        ("| $5|10$ | c |", ["$5", "10$", "c"]),
    ],
)
def test_a_bar_in_a_formula_or_in_code_divides_no_cell(row, cells):
    table = f"{row}\n|-|-|-|\n{row}\n"
    assert re.findall(r"<t[dh] [^>]*>(.*?)</t[dh]>", html(table)) == cells * 2
    assert f"<td>{cells[-1]}</td>\n</tr>" in clipboard_html(table)
