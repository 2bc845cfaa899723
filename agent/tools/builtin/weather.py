"""The weather, from Open-Meteo."""

import asyncio
import re
import tomllib
import unicodedata
from datetime import date
from functools import cache
from typing import Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct

from ... import resources
from ...base.errors import StepglassError
from ...base.language import tr
from ...base.text import one_line
from ..functions import tool
from ..tool import ToolContext
from .clock import weekday
from .web import http

T = TypeVar("T")
Nearby = Literal["today", "tomorrow", "day_after_tomorrow"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Day = Literal[Nearby, Weekday, "weekend", "week"]

SECONDS = 15
FAR_LARGER = 20  # a place with this many times the people is the one that is meant
_CHINESE = re.compile("[\u4e00-\u9fff]")
# A name and its region with no comma: "London UK", and in Chinese 浙江杭州.
_JOINED = {
    False: re.compile(r"(?P<name>.+) (?P<region>.+)"),
    True: re.compile(r"(?P<region>黑龙江|内蒙古|..) ?(?P<name>..+)"),
}
_COUNTRY_CODES = {"uk": "gb", "usa": "us", "america": "us", "uae": "ae", "china": "cn"}
_CURRENT = "weather_code,temperature_2m,apparent_temperature,relative_humidity_2m,wind_speed_10m"
_DAILY = (
    "weather_code,temperature_2m_min,temperature_2m_max,"
    "precipitation_probability_max,wind_speed_10m_max"
)


class Place(Struct, frozen=True):
    name: str
    latitude: float
    longitude: float
    population: int | None = None
    admin1: str = ""  # the province or state
    admin2: str = ""
    country: str = ""
    country_code: str = ""

    @property
    def label(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, [self.name, self.admin1, self.country])))

    def lies_in(self, region: str) -> bool:
        region = region.casefold().replace(".", "")
        if _COUNTRY_CODES.get(region, region) == self.country_code.lower():
            return True
        if self.has_postal_code(region):
            return True
        if len(region) == 2 and region.isascii():  # a code: MA is not Maine
            return False
        names = [name.casefold() for name in (self.admin1, self.admin2, self.country) if name]
        return any(name.startswith(region) or region.startswith(name) for name in names)

    def has_postal_code(self, region: str) -> bool:
        names = _postal_codes().get(self.country_code.lower(), {}).get(_folded(region), [])
        return _folded(self.admin1) in map(_folded, names)

    def rank(self, regions: list[str]) -> tuple[int, int]:
        """A code may name a state or a country: Richmond, CA is in California, and London, CA
        in Canada."""
        weight = FAR_LARGER if any(map(self.has_postal_code, regions)) else 1
        return sum(map(self.lies_in, regions)), weight * (self.population or 0)


class Places(Struct, frozen=True):
    results: tuple[Place, ...] = ()  # absent when nothing matches


class Forecast(Struct, frozen=True):
    current: dict[str, Any] = {}
    current_units: dict[str, str] = {}
    daily: dict[str, list[Any]] = {}
    daily_units: dict[str, str] = {}


@tool(kind="network")
async def get_weather(city: str, context: ToolContext, day: Day = "week") -> str:
    """Get a city's weather now and for the next 7 days, or for one day. Use for any question
    about weather."""
    service = context.settings.weather
    name, regions = _parts(city)
    places = await _search(service.geocoding_url, name)
    if not places and not regions and (joined := _JOINED[bool(_CHINESE.match(name))].match(name)):
        found = await _search(service.geocoding_url, joined["name"])
        regions = [joined["region"]]
        places = [place for place in found if place.lies_in(joined["region"])]
    if not places:
        raise StepglassError(
            tr(
                "No place named “{city}” was found. Give just the city's name, "
                "or try its English name or a larger city nearby.",
                city=one_line(city, 100),
            )
        )
    place = max(places, key=lambda each: each.rank(regions))
    query = {"latitude": place.latitude, "longitude": place.longitude, "timezone": "auto"}
    forecast = await _ask(
        service.forecast_url, Forecast, {**query, "current": _CURRENT, "daily": _DAILY}
    )
    if not (lines := _lines(forecast, day)):
        raise StepglassError(tr("The weather service sent no forecast. Try again later."))
    if regions and not any(map(place.lies_in, regions)):
        lines.insert(0, tr("This may not be the place in {region}.", region=", ".join(regions)))
    return "\n".join([place.label, *lines, tr("Weather data by Open-Meteo.com")])


get_weather.fixed_service = True


def _parts(city: str) -> tuple[str, list[str]]:
    """The name, and the regions given with it: the service finds nothing for "London, UK"."""
    text = unicodedata.normalize("NFKC", city).strip()
    if not text or len(text) > 100:
        raise StepglassError(tr("Give the name of one city, in at most 100 characters."))
    if chinese := re.fullmatch(r"(中国|\w{2,}?(?:省|自治区|市)) ?(\w{2,})", text):
        return chinese[2], [chinese[1]]
    # A state's code may be followed by a ZIP code or a country: "ME 04101", "ME USA".
    text = re.sub(r"(?<=[A-Za-z.]) (\d{4,5}(-\d{3,4})?|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b", "", text)
    text = re.sub(r"(?<=[ ,])([A-Z]{2,3}) (?=[A-Z])", r"\1,", text)
    name, *regions = (part.strip() for part in re.split("[,、()]", text))
    if coded := re.fullmatch(r"(.*[a-z].*) ([A-Z]{2,3})", name):
        name, regions = coded[1], [coded[2], *regions]
    return name, list(filter(None, regions))


@cache
def _postal_codes() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(resources.read("presets/regions.toml"))


async def _search(url: str, name: str) -> list[Place]:
    names, language = [name], "en"
    if _CHINESE.search(name):  # some cities are listed with 市, and only villages without it
        bare = re.sub("(?<=..)[市区县]$", "", name)
        names, language = [bare, name if name != bare else f"{bare}市"], "zh"
    queries = [{"name": each, "language": language, "count": 20} for each in names]
    found = [place for query in queries for place in (await _ask(url, Places, query)).results]
    # The search is fuzzy, and Yorktown is not York however large it grows.
    wanted = {_folded(each) for each in names}
    exact = [place for place in found if _folded(place.name) in wanted]
    largest = max((place.population or 0 for place in exact), default=0)
    # A much larger place at the top is the one that was meant: Mumbai for Bombay.
    famous = [place for place in found[:1] if (place.population or 0) > FAR_LARGER * largest]
    return exact + famous if exact else found


def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


async def _ask(url: str, shape: type[T], query: dict[str, Any]) -> T:
    client = await http.client(url, SECONDS)
    import httpx2

    try:
        async with client, asyncio.timeout(SECONDS):
            reply = await client.get(httpx2.URL(url).copy_merge_params(query))
        if reply.is_success:
            return msgspec.json.decode(reply.content, type=shape)
        cause = f"HTTP {reply.status_code} {one_line(reply.text, 200)}"
    except (httpx2.HTTPError, httpx2.InvalidURL, msgspec.DecodeError, TimeoutError) as error:
        cause = str(error) or type(error).__name__
    raise StepglassError(
        tr(
            "The weather service at {url} gave no usable answer ({cause}). "
            "Check the connection, or try again later.",
            url=url,
            cause=cause,
        )
    )


def _lines(forecast: Forecast, asked: Day) -> list[str]:
    """A week takes a small model 270 tokens to read, so it can ask for less."""
    lines = []
    if asked in ("today", "week") and (now := _described(forecast.current, forecast.current_units)):
        clock = str(forecast.current.get("time", "")).replace("T", " ")
        lines.append(tr("Now ({time} local time): {weather}", time=clock, weather=now))
    # A small model cannot work out which date is tomorrow.
    nearby = dict(enumerate([tr("today"), tr("tomorrow"), tr("the day after tomorrow")]))
    for index, day in enumerate(forecast.daily.get("time", [])):
        values = {key: each[index] for key, each in forecast.daily.items() if index < len(each)}
        weather = _described(values, forecast.daily_units)
        if weather and _is_asked(asked, index, date.fromisoformat(day)):
            when = f"{day} {weekday(date.fromisoformat(day))}"
            when += f" ({nearby[index]})" if index in nearby else ""
            summary = "" if asked == "week" else _in_short(values, forecast.daily_units)
            lines.append(f"{when}: {weather}{summary}")
    return lines


def _in_short(values: dict[str, Any], units: dict[str, str]) -> str:
    """A day in two words. From the numbers alone, a small model advises a coat at 30°C."""
    low, high = values.get("temperature_2m_min"), values.get("temperature_2m_max")
    rain = values.get("precipitation_probability_max")
    if low is None or high is None or rain is None:
        return ""
    mean = (low + high) / 2
    celsius = (mean - 32) / 1.8 if units.get("temperature_2m_max") == "°F" else mean
    scale = {3: tr("very cold"), 10: tr("cold"), 16: tr("cool"), 21: tr("mild"), 26: tr("warm")}
    feel = next((word for limit, word in scale.items() if celsius < limit), tr("hot"))
    wet = tr("dry") if rain < 30 else tr("maybe wet") if rain < 60 else tr("wet")
    return f" ({feel}, {wet})"


def _is_asked(asked: Day, index: int, day: date) -> bool:
    names = ["week", get_args(Weekday)[day.weekday()], *get_args(Nearby)[index : index + 1]]
    return asked in names or (asked == "weekend" and day.weekday() >= 5)


def _described(values: dict[str, Any], units: dict[str, str]) -> str:
    """Whichever of the fields the service had, in the units that it names."""
    has = {key: f"{each}{units.get(key, '')}" for key, each in values.items() if each is not None}
    words = [_condition(values["weather_code"])] if "weather_code" in has else []
    if temperature := has.get("temperature_2m"):
        words.append(temperature)
    if span := [has[key] for key in ("temperature_2m_min", "temperature_2m_max") if key in has]:
        words.append(" ~ ".join(span))
    if felt := has.get("apparent_temperature"):
        words.append(tr("feels like {temperature}", temperature=felt))
    if humidity := has.get("relative_humidity_2m"):
        words.append(tr("humidity {share}", share=humidity))
    if rain := has.get("precipitation_probability_max"):
        words.append(tr("rain chance {share}", share=rain))
    if wind := has.get("wind_speed_10m") or has.get("wind_speed_10m_max"):
        words.append(tr("wind {speed}", speed=wind))
    return ", ".join(words)


def _condition(code: int) -> str:
    """The World Meteorological Organization's code, in words."""
    words = {
        (0,): tr("clear sky"),
        (1,): tr("mainly clear"),
        (2,): tr("partly cloudy"),
        (3,): tr("overcast"),
        (45, 48): tr("fog"),
        (51, 53, 55): tr("drizzle"),
        (56, 57, 66, 67): tr("freezing rain"),
        (61,): tr("light rain"),
        (63,): tr("moderate rain"),
        (65,): tr("heavy rain"),
        (71, 77): tr("light snow"),
        (73,): tr("moderate snow"),
        (75,): tr("heavy snow"),
        (80, 81): tr("showers"),
        (82,): tr("violent showers"),
        (85, 86): tr("snow showers"),
        (95,): tr("thunderstorm"),
        (96, 99): tr("thunderstorm with hail"),
    }
    return next((text for codes, text in words.items() if code in codes), f"WMO {code}")
