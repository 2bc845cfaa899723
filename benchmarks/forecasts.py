"""A loopback Open-Meteo with a fixed week of weather for each of a few cities, dated from today.

    python benchmarks/forecasts.py [--port PORT]

Run by itself, it prints its address and the settings that use it, and serves until interrupted.
"""

import argparse
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

# Each condition's WMO code and chance of rain.
CONDITIONS = {"sun": (0, 0), "cloud": (3, 10), "rain": (63, 90), "snow": (73, 80), "fog": (45, 5)}
# A day is "condition low high", from today on. The tasks' patterns quote these figures.
WEEKS = """\
London 伦敦: cloud 7 12, rain 6 11, sun 3 9, fog 2 8, cloud 5 13, sun 4 14, rain 1 10
Madrid 马德里: sun 14 25, cloud 15 27, sun 17 29, rain 12 19, sun 13 22, fog 10 18, sun 16 24
Oslo 奥斯陆: cloud -2 4, snow -8 -3, sun -6 1, fog -4 2, snow -9 -1, sun -7 3, cloud -5 0
Sydney 悉尼: rain 18 23, sun 24 33, cloud 21 28, sun 22 31, rain 17 25, sun 20 30, fog 19 27
Dublin 都柏林: sun 5 13, cloud 4 10, rain 7 14, sun 2 9, fog 1 6, rain 8 12, cloud 3 11
Rome 罗马: cloud 11 18, sun 13 21, rain 9 16, sun 12 23, fog 8 15, cloud 10 17, sun 14 24
Paris 巴黎: fog 3 8, cloud 6 14, sun 7 16, rain 5 11, sun 4 12, cloud 2 9, rain 1 10
Beijing 北京: sun 2 11, snow -9 -2, cloud -5 3, sun -3 6, fog -1 7, sun 0 9, snow -7 1
Shanghai 上海: cloud 12 17, rain 9 14, sun 11 19, fog 8 13, sun 15 22, rain 10 16, cloud 7 18
Guangzhou 广州: rain 19 24, sun 23 31, cloud 21 28, rain 18 22, sun 25 33, fog 17 26, sun 20 29
Chengdu 成都: fog 9 15, cloud 10 16, sun 12 21, cloud 8 14, rain 6 11, sun 13 19, rain 7 17
Hangzhou 杭州: rain 8 13, sun 14 23, cloud 11 18, rain 7 12, fog 9 16, sun 15 24, cloud 10 20
Suzhou 苏州: sun 13 21, cloud 10 17, snow -2 3, sun 1 8, fog 5 12, rain 7 14, sun 9 18
"""
CITIES = [
    (names.split(), [day.split() for day in week.split(",")])
    for names, week in (line.split(":") for line in WEEKS.splitlines())
]


def search(name: str, language: str) -> dict[str, Any]:
    """A city's latitude is its place in the table, which is how a forecast finds it again."""
    found = [
        {"name": names[language == "zh"], "latitude": index, "longitude": 0, "population": 10**6}
        for index, (names, _) in enumerate(CITIES)
        if name.casefold() in map(str.casefold, names)
    ]
    return {"results": found} if found else {}


def forecast(index: int) -> dict[str, Any]:
    now = datetime.now()
    days = [(*CONDITIONS[word], int(low), int(high)) for word, low, high in CITIES[index][1]]
    codes, chances, lows, highs = zip(*days, strict=True)
    current = {
        "weather_code": (codes[0], "wmo code"),
        "temperature_2m": (highs[0] - 2.0, "°C"),
        "apparent_temperature": (highs[0] - 3.0, "°C"),
        "relative_humidity_2m": (62, "%"),
        "wind_speed_10m": (7.5, "km/h"),
        "time": (f"{now:%Y-%m-%dT%H:%M}", "iso8601"),
    }
    daily = {
        "weather_code": (codes, "wmo code"),
        "temperature_2m_min": (list(map(float, lows)), "°C"),
        "temperature_2m_max": (list(map(float, highs)), "°C"),
        "precipitation_probability_max": (chances, "%"),
        "wind_speed_10m_max": ([9.5] * len(days), "km/h"),
        "time": ([f"{now + timedelta(days=n):%Y-%m-%d}" for n in range(len(days))], "iso8601"),
    }
    reply = {}
    for part, fields in (("current", current), ("daily", daily)):
        reply[part] = {key: value for key, (value, _) in fields.items()}
        reply[f"{part}_units"] = {key: unit for key, (_, unit) in fields.items()}
    return reply


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        try:
            if url.path == "/v1/search":
                reply = search(query["name"], query.get("language", "en"))
            else:
                reply = forecast(int(float(query["latitude"])))
        except (LookupError, ValueError):
            self.send_error(400, "Give a name to /v1/search, or its latitude to /v1/forecast")
            return
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Requests would come between the benchmark's lines."""


@contextmanager
def serving(port: int = 0) -> Iterator[str]:
    """Serve on a thread, and give the address."""
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def weather_settings(address: str) -> str:
    return (
        f'[weather]\ngeocoding_url = "{address}/v1/search"\n'
        f'forecast_url = "{address}/v1/forecast"\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    with serving(parser.parse_args().port) as address, suppress(KeyboardInterrupt):
        print(f"# {address}\n{weather_settings(address)}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
