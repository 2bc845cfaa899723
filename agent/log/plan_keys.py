"""Hashes of each plan's arguments and recipients. They find the earlier actions that are alike."""

import json

import msgspec

from ..base.records import Json
from . import events as e
from .bodies import digest
from .database import Database


def arguments_key(tool: str, arguments: Json) -> bytes:
    same_numbers = json.loads(msgspec.json.encode(arguments), parse_int=float)  # 1 equals 1.0
    return digest(json.dumps([tool, same_numbers], sort_keys=True).encode())


def recipient_key(tool: str, address: str) -> bytes:
    return digest(json.dumps([tool, address.lower()]).encode())


def add_keys(database: Database, chat: str, event: e.ApprovalRequested) -> None:
    keys = [recipient_key(event.tool, address) for address in event.plan.recipients]
    keys.append(arguments_key(event.tool, event.arguments))
    rows = [(key, chat, event.call) for key in keys]
    database.run_many("INSERT OR IGNORE INTO plan_keys VALUES (?, ?, ?)", rows)
