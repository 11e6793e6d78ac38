-- Records gain fields and kinds of work that format 1 would drop or fail to read.

-- What a list shows of a stack whose own body is large.
CREATE TABLE IF NOT EXISTS stack_summaries (
    id BINARY(16) NOT NULL,
    root BINARY(16) NOT NULL,
    body MEDIUMBLOB NOT NULL,
    PRIMARY KEY (id),
    KEY stack_summaries_by_root (root)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC, CHARACTER SET = ascii;
