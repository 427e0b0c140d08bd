"""The ledger's formats. Entry N takes a ledger from format N to N + 1; released entries never change."""

import json
from collections.abc import Callable, Sequence
from sqlite3 import Connection
from typing import Any

Step = str | Callable[[Connection], None]  # SQL statements, or Python.
Migration = Sequence[Step]


def rewrite_json(table: str, column: str, change: Callable[[Any], object]) -> Step:
    def step(db: Connection) -> None:
        rows = db.execute(f"SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL").fetchall()
        db.executemany(
            f"UPDATE {table} SET {column} = ? WHERE rowid = ?",
            [(json.dumps(change(json.loads(text))), rowid) for rowid, text in rows],
        )

    return step


_FORMAT_1 = (
    """
    CREATE TABLE destinations (
        key TEXT PRIMARY KEY,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        title TEXT NOT NULL,
        route TEXT NOT NULL,
        memo TEXT NOT NULL DEFAULT '{}',
        due REAL,
        tried_at REAL NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0,
        waiting TEXT,
        ordinal INTEGER NOT NULL DEFAULT 0,
        command TEXT
    );
    CREATE INDEX destinations_due ON destinations (due) WHERE due IS NOT NULL;

    CREATE TABLE watches (
        id TEXT PRIMARY KEY,
        registration TEXT NOT NULL,
        destination TEXT NOT NULL REFERENCES destinations,
        url TEXT NOT NULL,
        host TEXT NOT NULL,
        node_id TEXT NOT NULL,
        number INTEGER NOT NULL,
        access TEXT NOT NULL,
        options TEXT NOT NULL,
        head TEXT NOT NULL,
        created_at REAL NOT NULL,
        expires_at REAL NOT NULL,
        ended_at REAL,
        ending TEXT,
        lapsed INTEGER NOT NULL DEFAULT 0,

        due REAL NOT NULL DEFAULT 0,
        tick_at REAL NOT NULL DEFAULT 0,
        sweep_at REAL NOT NULL DEFAULT 0,
        look_at REAL,
        remind_at REAL,
        nudged_at REAL NOT NULL DEFAULT 0,
        busy_until REAL NOT NULL DEFAULT 0,
        clock_offset REAL NOT NULL DEFAULT 0,
        tried_at REAL NOT NULL,
        last_poll REAL NOT NULL,
        version TEXT NOT NULL DEFAULT '',
        fingerprint TEXT NOT NULL DEFAULT '{}',

        failures INTEGER NOT NULL DEFAULT 0,
        error TEXT,
        needs_token INTEGER NOT NULL DEFAULT 0,
        unreadable_since REAL,
        problem_told INTEGER NOT NULL DEFAULT 0,

        automatic_wakes INTEGER NOT NULL DEFAULT 0,
        recent_wakes TEXT NOT NULL DEFAULT '[]',
        last_delivery TEXT,
        UNIQUE (destination, host, node_id, number)
    );
    CREATE INDEX watches_live ON watches (access, node_id, tick_at) WHERE ended_at IS NULL;
    CREATE INDEX watches_ended ON watches (ended_at);

    CREATE TABLE told (
        watch TEXT PRIMARY KEY REFERENCES watches ON DELETE CASCADE,
        state TEXT NOT NULL
    );

    CREATE TABLE news (
        id INTEGER PRIMARY KEY,
        watch TEXT NOT NULL REFERENCES watches ON DELETE CASCADE,
        label TEXT NOT NULL,
        text TEXT NOT NULL,
        subject TEXT NOT NULL,
        url TEXT NOT NULL,
        wakes INTEGER NOT NULL,
        fleeting INTEGER NOT NULL,
        automatic INTEGER NOT NULL,
        frozen INTEGER NOT NULL DEFAULT 0,
        outdated INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX news_of_watch ON news (watch, subject);

    CREATE TABLE history (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        watch TEXT NOT NULL REFERENCES watches ON DELETE CASCADE,
        at REAL NOT NULL,
        kind TEXT NOT NULL,
        text TEXT NOT NULL,
        command_id TEXT,
        message TEXT
    );
    CREATE INDEX history_of_watch ON history (watch, id)
    """,
)

_FORMAT_2 = (
    """
    ALTER TABLE destinations ADD served_by_consumer INTEGER NOT NULL DEFAULT 1;
    UPDATE destinations SET served_by_consumer = kind != 'terminal';

    ALTER TABLE watches ADD by_hook INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE watches ADD retry_at REAL;
    ALTER TABLE watches ADD in_fleet INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE watches ADD outlook TEXT;
    ALTER TABLE watches ADD standing TEXT;
    ALTER TABLE watches ADD sent_standing TEXT;
    ALTER TABLE watches ADD awaits_base INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE watches ADD failing_since REAL;
    ALTER TABLE watches ADD outage_told INTEGER NOT NULL DEFAULT 0;
    UPDATE watches SET retry_at = due WHERE error IS NOT NULL;

    ALTER TABLE destinations ADD stuck_since REAL;
    ALTER TABLE watches ADD situation TEXT;
    ALTER TABLE watches ADD judged_at REAL NOT NULL DEFAULT 0;
    ALTER TABLE watches ADD unanswered_wakes INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE watches ADD asked INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE watches ADD unattended INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE watches ADD follow_at REAL;
    ALTER TABLE watches ADD errand TEXT;
    ALTER TABLE watches ADD last_turn TEXT;
    ALTER TABLE watches ADD agent_seen TEXT;
    ALTER TABLE watches ADD needs_you TEXT;
    ALTER TABLE watches ADD notified TEXT NOT NULL DEFAULT '{"keys": []}';
    ALTER TABLE watches ADD notify_at REAL;
    ALTER TABLE watches ADD notify_tries INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX watches_to_notify ON watches (notify_at) WHERE notify_at IS NOT NULL;
    CREATE INDEX watches_by_url ON watches (url COLLATE NOCASE);

    UPDATE news SET label = lower(replace(label, ' ', '_'))
    """,
    rewrite_json("watches", "recent_wakes", lambda times: {"at": times}),
    rewrite_json(
        "watches",
        "last_delivery",
        lambda shown: {
            "command_id": shown["commandId"],
            "message_id": shown["messageId"],
            "accepted_at": shown["acceptedAt"] / 1000,
            "sequence": shown["sequence"],
        },
    ),
)

MIGRATIONS: tuple[Migration, ...] = (_FORMAT_1, _FORMAT_2)
