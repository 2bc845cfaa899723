"""The numerals of automatic clause numbers.

anydoc counts the clauses, but knows only digits, Latin letters and Roman numerals. A reader puts
`marked` round a number of another style, and `write_numerals` rewrites it afterwards.
"""

import re

_SERIES = {
    "circled": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "stems": "甲乙丙丁戊己庚辛壬癸",
    "branches": "子丑寅卯辰巳午未申酉戌亥",
}
_CHINESE = {"chinese": "零一二三四五六七八九十百", "financial": "零壹贰叁肆伍陆柒捌玖拾佰"}
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_MARKED = re.compile("\ufdd7([a-z]+)(\\d{0,9})\ufdd8")


def marked(placeholder: str, style: str) -> str:
    return f"\ufdd7{style}{placeholder}\ufdd8"


def write_numerals(text: str) -> str:
    return _MARKED.sub(lambda found: found[2] and numeral(int(found[2]), found[1]), text)


def numeral(number: int, style: str) -> str:
    if not 0 < number < 1000:
        return str(number)
    match style:
        case "upper_alpha" | "upper_roman":
            return numeral(number, style.replace("upper", "lower")).upper()
        case "lower_alpha":
            return chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
        case "lower_roman":
            letters, value = next(pair for pair in _ROMAN.items() if pair[1] <= number)
            return letters + (numeral(number - value, style) if number > value else "")
        case "padded":
            return f"{number:02}"
        case "chinese" | "financial":
            return _chinese(number, _CHINESE[style])
    return _SERIES.get(style, "")[number - 1 : number] or str(number)


def _chinese(number: int, signs: str) -> str:
    hundreds, tens, ones = map(int, f"{number:03}")
    text = signs[hundreds] + signs[11] if hundreds else ""
    if tens:
        text += (signs[tens] if hundreds or tens > 1 else "") + signs[10]
    elif hundreds and ones:
        text += signs[0]
    return text + (signs[ones] if ones else "")
