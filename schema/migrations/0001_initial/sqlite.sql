-- One row. Every release reads it, so its columns never change.
CREATE TABLE settle_format (
    id INTEGER NOT NULL,
    version INTEGER NOT NULL,
    key_check BLOB NOT NULL,
    PRIMARY KEY (id)
) STRICT;

-- A tree's row is its lock.
CREATE TABLE trees (
    root BLOB NOT NULL,
    revision INTEGER NOT NULL,
    credential BLOB,
    PRIMARY KEY (root)
) STRICT, WITHOUT ROWID;

-- live_name is the name of a root that is not deleted, and otherwise NULL.
CREATE TABLE stacks (
    id BLOB NOT NULL,
    root BLOB NOT NULL,
    parent BLOB,
    depth INTEGER NOT NULL,
    project BLOB NOT NULL,
    owner BLOB,
    created_at INTEGER NOT NULL,
    name BLOB NOT NULL,
    live_name BLOB,
    action TEXT NOT NULL,
    status TEXT NOT NULL,
    updated_at INTEGER,
    deleted_at INTEGER,
    body BLOB NOT NULL,
    PRIMARY KEY (id)
) STRICT;
CREATE UNIQUE INDEX stacks_live_name ON stacks (project, live_name);
CREATE INDEX stacks_by_name ON stacks (project, name, depth, id DESC);
CREATE INDEX stacks_by_project ON stacks (project, id);
CREATE INDEX stacks_by_depth ON stacks (project, depth, id);
CREATE INDEX stacks_by_parent ON stacks (parent, id);
CREATE INDEX stacks_by_root ON stacks (root);

-- A copy of each stack's tags, for the filters of lists.
CREATE TABLE stack_tags (
    stack BLOB NOT NULL,
    tag BLOB NOT NULL,
    PRIMARY KEY (stack, tag)
) STRICT, WITHOUT ROWID;

-- full_name is the stack's id followed by the name, so that one list can ask for many.
CREATE TABLE resources (
    id BLOB NOT NULL,
    root BLOB NOT NULL,
    stack BLOB NOT NULL,
    name BLOB NOT NULL,
    full_name BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    is_current INTEGER NOT NULL,
    action TEXT NOT NULL,
    status TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (id)
) STRICT;
CREATE INDEX resources_by_name ON resources (full_name);
CREATE INDEX resources_by_stack ON resources (stack, id);
CREATE INDEX resources_by_root ON resources (root, id);

-- A point waits for others, or is due, or is held. The two wide indexes answer the sweep alone.
CREATE TABLE sync_points (
    id BLOB NOT NULL,
    root BLOB NOT NULL,
    stack BLOB NOT NULL,
    waiting INTEGER NOT NULL,
    due_at INTEGER,
    holder BLOB,
    epoch INTEGER NOT NULL,
    deadline INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (id)
) STRICT;
CREATE INDEX sync_points_by_schedule ON sync_points (due_at, holder, root, id);
CREATE INDEX sync_points_by_root ON sync_points (root, due_at, holder, id);
CREATE INDEX sync_points_by_stack ON sync_points (stack);

CREATE TABLE events (
    root BLOB NOT NULL,
    position INTEGER NOT NULL,
    stack BLOB NOT NULL,
    action TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (root, position)
) STRICT;
CREATE INDEX events_by_stack ON events (stack, position);

CREATE TABLE contents (
    root BLOB NOT NULL,
    digest BLOB NOT NULL,
    part INTEGER NOT NULL,
    parts INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (root, digest, part)
) STRICT;

-- id is the project, the byte FF and the request.
CREATE TABLE receipts (
    id BLOB NOT NULL,
    root BLOB NOT NULL,
    project BLOB NOT NULL,
    request BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (id)
) STRICT;
CREATE INDEX receipts_by_root ON receipts (root);

-- subject is the id of a server, or of a wait condition's handle.
CREATE TABLE entries (
    id BLOB NOT NULL,
    root BLOB NOT NULL,
    project BLOB NOT NULL,
    kind TEXT NOT NULL,
    subject BLOB,
    body BLOB NOT NULL,
    PRIMARY KEY (id)
) STRICT;
CREATE INDEX entries_by_project ON entries (project, kind, id);
CREATE INDEX entries_by_subject ON entries (subject, project, kind, id);
CREATE INDEX entries_by_root ON entries (root);

CREATE TABLE settings (
    name TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (name)
) STRICT, WITHOUT ROWID;

-- address is empty for a worker that takes no calls.
CREATE TABLE workers (
    id BLOB NOT NULL,
    address BLOB NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (id)
) STRICT, WITHOUT ROWID;
