"""The study's SQLite file: its settings, its tasks, and their results as they finish."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from calibrant import __version__
from calibrant.core.errors import InputError, OutputError
from calibrant.study import schema
from calibrant.study.tasks import Job, Outcome, Task, seed_of

FILE_NAME = "results.sqlite"
VERSION = "Calibrant version"
"""The setting that lists every version which has added results."""
_INPUT_FILES = "input files"  # kept with the settings, but free to change between runs
_PAGE = 500
_DTYPES = {"INTEGER": "Int64", "REAL": "float64", "TEXT": "string"}
_SPLIT = "table_name, inputs, train_size, repeat"


class Store:
    """An open study file. Get one from `writing` or `reading`."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._db, self.path = connection, path

    def settings(self) -> dict[str, Any] | None:
        """What the study was started with, or None for a file that holds nothing yet."""
        if not self._value("SELECT count(*) FROM sqlite_master"):
            return None
        if self._value("PRAGMA application_id") != schema.APPLICATION_ID:
            raise InputError(f"{self.path} is not a Calibrant study. Choose another folder.")
        if (version := self._value("PRAGMA user_version")) not in (1, schema.FORMAT_VERSION):
            raise InputError(
                f"{self.path} has format {version}, and this Calibrant reads up to "
                f"{schema.FORMAT_VERSION}. Use the version that wrote it."
            )
        stored = self._db.execute("SELECT name, value FROM settings WHERE name != ?", [_INPUT_FILES])
        return {name: json.loads(value) for name, value in stored}

    def upgrade(self) -> None:
        """Bring an older file to the present format: all of it or, if interrupted, nothing."""
        if self._value("PRAGMA user_version") == 1:
            with self._transaction():
                for statement in schema.UPGRADE_FROM_VERSION_1:
                    self._db.execute(statement)

    def add_version(self) -> list[str]:
        """Record that this version adds results; gives the other versions that did."""
        earlier = (self.settings() or {})[VERSION].split(", ")
        self._set(VERSION, ", ".join(dict.fromkeys([*earlier, __version__])))
        return [version for version in earlier if version != __version__]

    def input_files(self) -> list[Path]:
        """The spec and the tables of every run so far."""
        stored = self._db.execute("SELECT value FROM settings WHERE name = ?", [_INPUT_FILES]).fetchone()
        return [self.path.parent / name for name in json.loads(stored[0])] if stored else []

    def add_input_files(self, paths: Iterable[Path]) -> None:
        """Record where the inputs are: in full, and from the study's folder, in case all move together."""
        names = set()
        for path in map(Path.resolve, [*self.input_files(), *paths]):
            names.add(str(path))
            with suppress(ValueError):  # on another drive
                names.add(os.path.relpath(path, self.path.parent.resolve()))
        self._set(_INPUT_FILES, sorted(names))

    def create(self, settings: Mapping[str, object], tasks: Iterable[tuple[Task, float]]) -> None:
        """Record the settings and each task with its cost: all of it or, if interrupted, nothing."""
        with self._transaction():
            for statement in schema.CREATE:
                self._db.execute(statement)
            for name, value in {VERSION: __version__, **settings}.items():
                self._set(name, value)
            self._db.executemany(
                "INSERT OR IGNORE INTO tasks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                (_row(task, cost) for task, cost in tasks),
            )

    def models(self) -> list[str]:
        """The labels of the models."""
        return [model for (model,) in self._db.execute("SELECT DISTINCT model FROM tasks ORDER BY model")]

    def counts(self) -> tuple[int, int]:
        """The numbers of tasks planned and finished."""
        return self._value("SELECT count(*) FROM tasks"), self._value("SELECT count(*) FROM results")

    def forget_failures(self) -> None:
        """Make the failed tasks pending again."""
        self._db.execute("DELETE FROM results WHERE error IS NOT NULL")

    def pending(self, singly: bool = False) -> tuple[int, float, Iterator[Job]]:
        """The number of jobs left, their total cost, and the jobs in the order in which to start them.

        Long jobs come first, so that none is left running alone at the end. The others are shuffled,
        so that an unfinished study is a fair sample of them, but the models of a split stay together.
        If `singly`, each task is a job of its own.
        """
        self._db.create_function("shuffled", 4, seed_of, deterministic=True)
        self._db.execute(
            f"""CREATE TEMP TABLE jobs AS
            SELECT {_SPLIT}, model, json_group_object(id, target) AS targets,
                max(cost) * (3 + count(*)) / 4 AS cost
            FROM tasks WHERE id NOT IN (SELECT task FROM results)
            GROUP BY {"id" if singly else f"{_SPLIT}, model"}"""
        )
        count, cost = self._db.execute("SELECT count(*), total(cost) FROM jobs").fetchone()
        self._db.execute(
            f"CREATE TEMP TABLE queue AS SELECT * FROM jobs ORDER BY max(cost, ?) DESC, shuffled({_SPLIT})",
            [cost / 1000],
        )
        # Read in pages: a query left open during the run would keep the write-ahead log growing.
        page = "SELECT * FROM queue WHERE rowid > ? ORDER BY rowid LIMIT ?"
        pages = (self._db.execute(page, [start, _PAGE]).fetchall() for start in range(0, count, _PAGE))
        return count, cost, (_job(*row) for rows in pages for row in rows)

    def add(self, outcomes: Iterable[Outcome]) -> None:
        """Commit the results of one job together."""
        names = ["task", *schema.RESULTS]
        with self._transaction():
            self._db.executemany(
                f"INSERT INTO results VALUES ({', '.join('?' * len(names))})",
                [[outcome.get(name) for name in names] for outcome in outcomes],
            )

    def results(self) -> pd.DataFrame:
        """A row for each finished task, in the order of the plan."""
        query = f"""SELECT table_name AS "table", target, inputs, input_set, train_size, repeat, model,
            {", ".join(schema.RESULTS)} FROM results JOIN tasks ON id = task ORDER BY task"""
        dtypes = dict.fromkeys(["table", "target", "inputs", "input_set", "model"], "string")
        dtypes |= dict.fromkeys(["train_size", "repeat"], "int64")
        dtypes |= {name: _DTYPES[kind] for name, kind in schema.RESULTS.items()}
        chunks = pd.read_sql_query(query, self._db, chunksize=10_000)
        return pd.concat((chunk.astype(dtypes) for chunk in chunks), ignore_index=True)

    def _set(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO settings VALUES (?, ?)", [name, json.dumps(value)])

    def _value(self, query: str) -> int:
        return self._db.execute(query).fetchone()[0]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN")
            yield


def _row(task: Task, cost: float) -> tuple[object, ...]:
    inputs = json.dumps(task.inputs, ensure_ascii=False)
    return task.table, task.target, inputs, task.input_set, task.train_size, task.repeat, cost, task.model


def _job(table: str, inputs: str, train_size: int, repeat: int, model: str, targets: str, cost: float) -> Job:
    numbered = sorted((int(task), target) for task, target in json.loads(targets).items())
    return Job(table, tuple(json.loads(inputs)), train_size, repeat, model, dict(numbered), cost)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Open a study's folder as its only writer."""
    path = folder / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another.") from error
    try:
        with _only_run(folder), closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as db:
            store = Store(db, path)
            store.settings()  # refuses a foreign file before anything in it is changed
            # With a write-ahead log, readers never hold up the run, and a commit survives a kill.
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
            yield store
            with suppress(sqlite3.OperationalError):  # one plain file again, unless it is being read
                db.execute("PRAGMA busy_timeout = 0")
                db.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.OperationalError as error:
        raise OutputError(
            f"Cannot write {path}: {error}. Results so far are kept. See that the folder is writable "
            "and has room, then run the same command again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise _damaged(path, error) from error


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """One consistent view of a study, which may be running."""
    path = folder if folder.is_file() else folder / FILE_NAME
    missing = InputError(f"There is no study in {folder}. Name the folder given to `study run --out`.")
    if not path.is_file():
        raise missing
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as db:
            db.execute("BEGIN")
            store = Store(db, path)
            if store.settings() is None:
                raise missing
            if db.execute("PRAGMA user_version").fetchone()[0] == schema.FORMAT_VERSION:
                yield store
                return
            # Reading must not change the file, so an older one is upgraded in memory.
            with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
                db.backup(copy)
                store = Store(copy, path)
                store.upgrade()
                yield store
    except (sqlite3.DatabaseError, pd.errors.DatabaseError) as error:
        raise _damaged(path, error) from error


@contextmanager
def _only_run(folder: Path) -> Iterator[None]:
    # SQLite's lock works on every system and ends with the process, so a kill leaves no stale lock.
    with closing(sqlite3.connect(folder / ".lock", timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise InputError(
                f"Another run is already using {folder}. Wait for it, stop it, or choose another folder."
            ) from error
        yield


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"Cannot read {path} as a study: {error}. Restore it, or start again in a new folder.")
