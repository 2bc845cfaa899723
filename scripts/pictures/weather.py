"""A made-up forecast for Hangzhou, on loopback. No other place is known."""

import json
import threading
from contextlib import contextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = dict(parse_qsl(urlsplit(self.path).query)).get("name")
        daily = {
            "time": [str(date.today() + timedelta(days)) for days in range(2)],
            "weather_code": [0, 2],
            "temperature_2m_min": [15, 16],
            "temperature_2m_max": [23, 24],
            "precipitation_probability_max": [0, 10],
        }
        units = dict.fromkeys(daily, "°C") | {"precipitation_probability_max": "%"}
        place = {"name": name, "latitude": 30.3, "longitude": 120.2}
        places = [place] if name in ("Hangzhou", "杭州") else []
        self.send_response(200)
        self.end_headers()
        reply = {"results": places, "daily": daily, "daily_units": units}
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving_weather():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
