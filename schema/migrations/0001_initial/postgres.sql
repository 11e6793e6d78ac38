-- Users' text is BYTEA, because TEXT refuses NUL and sorts by a locale.
-- Sealed bodies do not compress, and EXTERNAL storage spares the attempt.

-- One row. Every release reads it, so its columns never change.
CREATE TABLE settle_format (
    id BIGINT NOT NULL,
    version BIGINT NOT NULL,
    key_check BYTEA NOT NULL,
    PRIMARY KEY (id)
);

-- A tree's row is its lock.
CREATE TABLE trees (
    root BYTEA NOT NULL,
    revision BIGINT NOT NULL,
    credential BYTEA,
    PRIMARY KEY (root)
);

-- live_name is the name of a root that is not deleted, and otherwise NULL.
CREATE TABLE stacks (
    id BYTEA NOT NULL,
    root BYTEA NOT NULL,
    parent BYTEA,
    depth BIGINT NOT NULL,
    project BYTEA NOT NULL,
    owner BYTEA,
    created_at BIGINT NOT NULL,
    name BYTEA NOT NULL,
    live_name BYTEA,
    action TEXT NOT NULL,
    status TEXT NOT NULL,
    updated_at BIGINT,
    deleted_at BIGINT,
    body BYTEA NOT NULL,
    PRIMARY KEY (id)
);
CREATE UNIQUE INDEX stacks_live_name ON stacks (project, live_name);
CREATE INDEX stacks_by_name ON stacks (project, name, depth, id DESC);
CREATE INDEX stacks_by_project ON stacks (project, id);
CREATE INDEX stacks_by_depth ON stacks (project, depth, id);
CREATE INDEX stacks_by_parent ON stacks (parent, id);
CREATE INDEX stacks_by_root ON stacks (root);
ALTER TABLE stacks ALTER body SET STORAGE EXTERNAL;

-- A copy of each stack's tags, for the filters of lists.
CREATE TABLE stack_tags (
    stack BYTEA NOT NULL,
    tag BYTEA NOT NULL,
    PRIMARY KEY (stack, tag)
);

-- full_name is the stack's id followed by the name, so that one list can ask for many.
-- A row is inserted small and grows. With room in its page, an update touches no index.
CREATE TABLE resources (
    id BYTEA NOT NULL,
    root BYTEA NOT NULL,
    stack BYTEA NOT NULL,
    name BYTEA NOT NULL,
    full_name BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    is_current BOOLEAN NOT NULL,
    action TEXT NOT NULL,
    status TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (id)
) WITH (fillfactor = 40);
CREATE INDEX resources_by_name ON resources (full_name);
CREATE INDEX resources_by_stack ON resources (stack, id);
CREATE INDEX resources_by_root ON resources (root, id);
ALTER TABLE resources ALTER body SET STORAGE EXTERNAL;

-- A point waits for others, or is due, or is held. The two wide indexes answer the sweep alone.
CREATE TABLE sync_points (
    id BYTEA NOT NULL,
    root BYTEA NOT NULL,
    stack BYTEA NOT NULL,
    waiting BIGINT NOT NULL,
    due_at BIGINT,
    holder BYTEA,
    epoch BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX sync_points_by_schedule ON sync_points (due_at, holder, root, id);
CREATE INDEX sync_points_by_root ON sync_points (root, due_at, holder, id);
CREATE INDEX sync_points_by_stack ON sync_points (stack);
ALTER TABLE sync_points ALTER body SET STORAGE EXTERNAL;

CREATE TABLE events (
    root BYTEA NOT NULL,
    position BIGINT NOT NULL,
    stack BYTEA NOT NULL,
    action TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (root, position)
);
CREATE INDEX events_by_stack ON events (stack, position);
ALTER TABLE events ALTER body SET STORAGE EXTERNAL;

CREATE TABLE contents (
    root BYTEA NOT NULL,
    digest BYTEA NOT NULL,
    part BIGINT NOT NULL,
    parts BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (root, digest, part)
);
ALTER TABLE contents ALTER body SET STORAGE EXTERNAL;

-- id is the project, the byte FF and the request.
CREATE TABLE receipts (
    id BYTEA NOT NULL,
    root BYTEA NOT NULL,
    project BYTEA NOT NULL,
    request BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX receipts_by_root ON receipts (root);
ALTER TABLE receipts ALTER body SET STORAGE EXTERNAL;

-- subject is the id of a server, or of a wait condition's handle.
CREATE TABLE entries (
    id BYTEA NOT NULL,
    root BYTEA NOT NULL,
    project BYTEA NOT NULL,
    kind TEXT NOT NULL,
    subject BYTEA,
    body BYTEA NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX entries_by_project ON entries (project, kind, id);
CREATE INDEX entries_by_subject ON entries (subject, project, kind, id);
CREATE INDEX entries_by_root ON entries (root);
ALTER TABLE entries ALTER body SET STORAGE EXTERNAL;

CREATE TABLE settings (
    name TEXT NOT NULL,
    value BYTEA NOT NULL,
    PRIMARY KEY (name)
);

-- address is empty for a worker that takes no calls.
CREATE TABLE workers (
    id BYTEA NOT NULL,
    address BYTEA NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (id)
);
