import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from stepglass.base.errors import StepglassError
from stepglass.base.language import set_language
from stepglass.config.settings import Settings, Weather
from stepglass.tools.builtin.weather import get_weather
from support.shared import RECORDINGS, require


def recorded(name):
    path = RECORDINGS / "services" / f"openmeteo-{name}.json"
    require(path.exists(), "the recordings of Open-Meteo are not here")
    return json.loads(path.read_bytes())["body"]


def places(*found):
    return json.dumps({"results": [{"latitude": 1, "longitude": 2, **each} for each in found]})


class Service(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.queries.append(query)
        found = self.server.places.get(query.get("name"), recorded("geocoding-no-results"))
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write((found if "name" in query else self.server.forecast).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service(context):
    with HTTPServer(("127.0.0.1", 0), Service) as server:
        server.queries, server.status = [], 200
        server.places = {"London": recorded("geocoding-results")}
        server.forecast = recorded("forecast-daily-7-days")
        url = f"http://127.0.0.1:{server.server_port}"
        here = replace(context, settings=Settings(weather=Weather(url, url)))
        server.ask = lambda city, day="week": get_weather(city, here, day)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def test_each_day_has_its_date_words_rain_and_wind(service):
    lines = (await service.ask("London")).splitlines()
    assert lines[0] == "London, England, United Kingdom"
    assert lines[2] == (
        "2026-05-12 Tuesday (tomorrow): overcast, 44.5°F ~ 61.9°F, rain chance 12%, wind 12.5mp/h"
    )
    assert lines[8:] == ["Weather data by Open-Meteo.com"]
    assert service.queries[-1]["timezone"] == "auto"


async def test_one_day_can_be_asked_for_and_is_summed_up_in_words(service):
    (tomorrow,) = (await service.ask("London", "tomorrow")).splitlines()[1:-1]
    assert tomorrow.startswith("2026-05-12") and tomorrow.endswith("(cool, dry)")  # from °F
    assert await service.ask("London", "tuesday") == await service.ask("London", "tomorrow")
    weekend = (await service.ask("London", "weekend")).splitlines()[1:-1]
    assert [line.split()[1] for line in weekend] == ["Saturday:", "Sunday:"]


@pytest.mark.parametrize(
    ("city", "latitude"),
    [
        ("London, UK", "51.50853"),
        ("London UK", "51.50853"),
        ("London，Canada", "42.98339"),
        ("London, Kentucky, U.S.A.", "37.12898"),
    ],
)
async def test_a_region_chooses_among_namesakes(service, city, latitude):
    assert "may not be" not in await service.ask(city)
    assert service.queries[-1]["latitude"] == latitude


NAMESAKES = {
    "Portland": [("Oregon", "US", 650_000), ("Maine", "US", 68_000), ("Victoria", "AU", 10_000)],
    "Springfield": [("Massachusetts", "US", 155_000), ("Maine", "US", 400)],
    "Augusta": [("Maine", "US", 19_000), ("Massachusetts", "US", 10)],
    "Richmond": [("British Columbia", "CA", 210_000), ("California", "US", 110_000)],
    "London": [
        ("England", "GB", 9_000_000),
        ("Ontario", "CA", 420_000),
        ("California", "US", 1800),
    ],
}


@pytest.mark.parametrize(
    ("city", "state"),
    [
        ("Portland, ME", "Maine"),
        ("Portland me", "Maine"),
        ("Portland, ME 04101", "Maine"),
        ("Portland ME USA", "Maine"),
        ("Portland (VIC)", "Victoria"),
        ("Springfield, Me.", "Maine"),
        ("Augusta, MA", "Massachusetts"),
        ("Richmond, B.C.", "British Columbia"),
        ("Richmond, CA", "California"),
        ("London, CA", "Ontario"),
        ("London, ON N6A 3K7, Canada", "Ontario"),
    ],
)
async def test_a_region_may_be_given_by_its_postal_code(service, city, state):
    keys = ("admin1", "country_code", "population")
    service.places = {
        name: places(*({"name": name, **dict(zip(keys, each, strict=True))} for each in found))
        for name, found in NAMESAKES.items()
    }
    answer = await service.ask(city)
    assert answer.splitlines()[0].endswith(state) and "may not be" not in answer


async def test_a_region_that_fits_no_place_is_flagged(service):
    assert "may not be the place in France" in await service.ask("London, France")


@pytest.mark.parametrize("city", ["杭州", "杭州市", "浙江省杭州市", "中国杭州", "浙江杭州"])
async def test_a_chinese_city_wins_over_a_village_of_its_name(service, city):
    service.places = {
        "杭州": places({"name": "杭州", "admin1": "四川", "country": "中国"}),
        "杭州市": places({"name": "杭州市", "admin1": "浙江", "country": "中国", "population": 9}),
    }
    set_language("zh")
    lines = (await service.ask(city)).splitlines()
    assert lines[0] == "杭州市, 浙江, 中国"
    assert lines[2].startswith("2026-05-12 星期二 (明天): 阴, 44.5°F ~ 61.9°F, 降水概率 12%")
    assert service.queries[0]["language"] == "zh"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("current-daily", "mainly clear, 16.1°C, feels like 13.3°C, humidity 31%, wind 2.1mp/h"),
        ("current-daily-hourly", "Now (2023-11-13 10:45 local time): overcast\n"),
    ],
)
async def test_absent_fields_are_left_out(service, name, line):
    service.forecast = recorded(f"forecast-{name}")
    assert line in await service.ask("London")


@pytest.mark.parametrize(
    ("status", "forecast", "city", "cause"),
    [
        (200, "", "Nowhereville", "No place named"),
        (200, "", " ", "name of one city"),
        (429, "", "London", "HTTP 429"),
        (200, "<html>Log in to the Wi-Fi</html>", "London", "no usable answer"),
        (200, "{}", "London", "no forecast"),
    ],
)
async def test_a_failure_names_its_cause(service, status, forecast, city, cause):
    service.status, service.forecast = status, forecast
    with pytest.raises(StepglassError, match=cause):
        await service.ask(city)


async def test_a_proxy_is_not_used_for_loopback(service, monkeypatch):
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:9")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "")
    assert "overcast" in await service.ask("London")
