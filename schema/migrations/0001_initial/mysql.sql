-- Users' text is binary, so that no character set or collation has a say in it.
-- Each statement commits by itself, and so each must be safe to run again.

-- One row. Every release reads it, so its columns never change.
CREATE TABLE IF NOT EXISTS settle_format (
    id BIGINT NOT NULL,
    version BIGINT NOT NULL,
    key_check BLOB NOT NULL,
    PRIMARY KEY (id)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

-- A tree's row is its lock.
CREATE TABLE IF NOT EXISTS trees (
    root BINARY(16) NOT NULL,
    revision BIGINT NOT NULL,
    credential MEDIUMBLOB,
    PRIMARY KEY (root)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

-- live_name is the name of a root that is not deleted, and otherwise NULL.
CREATE TABLE IF NOT EXISTS stacks (
    id BINARY(16) NOT NULL,
    root BINARY(16) NOT NULL,
    parent BINARY(16),
    depth BIGINT NOT NULL,
    project VARBINARY(1020) NOT NULL,
    owner VARBINARY(1021),
    created_at BIGINT NOT NULL,
    name VARBINARY(1020) NOT NULL,
    live_name VARBINARY(1020),
    action VARCHAR(32) NOT NULL,
    status VARCHAR(32) NOT NULL,
    updated_at BIGINT,
    deleted_at BIGINT,
    body MEDIUMBLOB NOT NULL,
    PRIMARY KEY (id),
    UNIQUE KEY stacks_live_name (project, live_name),
    KEY stacks_by_name (project, name, depth, id DESC),
    KEY stacks_by_project (project, id),
    KEY stacks_by_depth (project, depth, id),
    KEY stacks_by_parent (parent, id),
    KEY stacks_by_root (root)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

-- A copy of each stack's tags, for the filters of lists.
CREATE TABLE IF NOT EXISTS stack_tags (
    stack BINARY(16) NOT NULL,
    tag VARBINARY(1020) NOT NULL,
    PRIMARY KEY (stack, tag)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

-- full_name is the stack's id followed by the name, so that one list can ask for many.
CREATE TABLE IF NOT EXISTS resources (
    id BINARY(16) NOT NULL,
    root BINARY(16) NOT NULL,
    stack BINARY(16) NOT NULL,
    name VARBINARY(1020) NOT NULL,
    full_name VARBINARY(1036) NOT NULL,
    created_at BIGINT NOT NULL,
    is_current BOOLEAN NOT NULL,
    action VARCHAR(32) NOT NULL,
    status VARCHAR(32) NOT NULL,
    updated_at BIGINT NOT NULL,
    body MEDIUMBLOB NOT NULL,
    PRIMARY KEY (id),
    KEY resources_by_name (full_name),
    KEY resources_by_stack (stack, id),
    KEY resources_by_root (root, id)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

-- A point waits for others, or is due, or is held. The two wide indexes answer the sweep alone.
CREATE TABLE IF NOT EXISTS sync_points (
    id BINARY(16) NOT NULL,
    root BINARY(16) NOT NULL,
    stack BINARY(16) NOT NULL,
    waiting BIGINT NOT NULL,
    due_at BIGINT,
    holder BINARY(16),
    epoch BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    body MEDIUMBLOB NOT NULL,
    PRIMARY KEY (id),
    KEY sync_points_by_schedule (due_at, holder, root, id),
    KEY sync_points_by_root (root, due_at, holder, id),
    KEY sync_points_by_stack (stack)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

CREATE TABLE IF NOT EXISTS events (
    root BINARY(16) NOT NULL,
    position BIGINT NOT NULL,
    stack BINARY(16) NOT NULL,
    action VARCHAR(32) NOT NULL,
    status VARCHAR(32) NOT NULL,
    created_at BIGINT NOT NULL,
    body MEDIUMBLOB NOT NULL,
    PRIMARY KEY (root, position),
    KEY events_by_stack (stack, position)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

CREATE TABLE IF NOT EXISTS contents (
    root BINARY(16) NOT NULL,
    digest BINARY(32) NOT NULL,
    part BIGINT NOT NULL,
    parts BIGINT NOT NULL,
    body MEDIUMBLOB NOT NULL,
    PRIMARY KEY (root, digest, part)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

-- id is the project, the byte FF and the request.
CREATE TABLE IF NOT EXISTS receipts (
    id VARBINARY(1149) NOT NULL,
    root BINARY(16) NOT NULL,
    project VARBINARY(1020) NOT NULL,
    request VARBINARY(128) NOT NULL,
    created_at BIGINT NOT NULL,
    body MEDIUMBLOB NOT NULL,
    PRIMARY KEY (id),
    KEY receipts_by_root (root)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

-- subject is the id of a server, or of a wait condition's handle.
CREATE TABLE IF NOT EXISTS entries (
    id BINARY(16) NOT NULL,
    root BINARY(16) NOT NULL,
    project VARBINARY(1020) NOT NULL,
    kind VARCHAR(16) NOT NULL,
    subject VARBINARY(1020),
    body MEDIUMBLOB NOT NULL,
    PRIMARY KEY (id),
    KEY entries_by_project (project, kind, id),
    KEY entries_by_subject (subject, project, kind, id),
    KEY entries_by_root (root)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

CREATE TABLE IF NOT EXISTS settings (
    name VARCHAR(64) NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (name)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;

-- address is empty for a worker that takes no calls.
CREATE TABLE IF NOT EXISTS workers (
    id BINARY(16) NOT NULL,
    address BLOB NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (id)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;
