-- Records gain fields and kinds of work that format 1 would drop or fail to read.

-- What a list shows of a stack whose own body is large.
CREATE TABLE stack_summaries (
    id BLOB NOT NULL,
    root BLOB NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (id)
) STRICT;
CREATE INDEX stack_summaries_by_root ON stack_summaries (root);
