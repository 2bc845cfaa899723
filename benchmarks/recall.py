"""How often search_memory has the right passage among its five: by keywords, by vectors, by both.

stepglass models get minilm
python benchmarks/recall.py
"""

import asyncio
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.config.settings import Profile
from stepglass.log import events as e
from stepglass.search.index import Index
from stepglass.search.ranking import best_passages

MATERIAL = tomllib.loads(Path(__file__).with_name("recall_material.toml").read_text("utf-8"))
TARGET = 0.9


def passages() -> list[str]:
    found = [text for rows in MATERIAL["labelled"].values() for row in rows for text in row[1:]]
    for group in MATERIAL["filler"]:
        found += [frame.format(each) for frame in group["frames"] for each in group["subjects"]]
    assert len(found) == len(set(found)) == 1000
    return sorted(found)  # so that no tie is broken in an answer's favour


async def outcomes(engine: Engine, query: str, answer: str) -> list[bool]:
    [vector] = await engine.embed(Profile(builtin="minilm"), [query])
    with closing(Index(engine.home)) as index:
        keywords = best_passages(index.db, engine.home, query, [], "", 5)
        vectors = best_passages(index.db, engine.home, "", vector, "", 5)
    both, problem = await engine.recall.passages(query)
    assert not problem, problem
    return [answer in [hit.text for hit in hits] for hits in (keywords, vectors, both)]


async def table(engine: Engine, title: str, labelled: dict[str, list[tuple[str, str]]]) -> float:
    groups = {
        name: [await outcomes(engine, *pair) for pair in pairs] for name, pairs in labelled.items()
    }
    groups["All"] = [found for group in groups.values() for found in group]
    print(f"\n| {title} | Count | Keywords | Vectors | Both |\n|---|---|---|---|---|")
    for name, group in groups.items():
        shares = [sum(column) / len(group) for column in zip(*group, strict=True)]
        print(f"| {name} | {len(group)} | {' | '.join(f'{share:.2f}' for share in shares)} |")
    return shares[-1]


async def main(home: Home) -> int:
    rows = MATERIAL["labelled"]
    hard = {name: [(row[0], row[1]) for row in rows[name]] for name in rows}
    fresh = {
        name: [(query, row[3]) for query, row in zip(queries, rows[name], strict=True)]
        for name, queries in MATERIAL["fresh"].items()
    }
    engine = Engine(home)
    try:
        for text in passages():
            engine.store.append(e.new_id(), 0, [e.UserMessage(e.new_id(), text)])
        await engine.recall.indexed()
        both = [await table(engine, "Hard set", hard), await table(engine, "Fresh set", fresh)]
    finally:
        await engine.close()
    return int(min(both) < TARGET)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        raise SystemExit(asyncio.run(main(Home(Path(folder)))))
