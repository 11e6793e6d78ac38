-- Records gain fields and kinds of work that format 1 would drop or fail to read.

-- What a list shows of a stack whose own body is large.
CREATE TABLE stack_summaries (
    id BYTEA NOT NULL,
    root BYTEA NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX stack_summaries_by_root ON stack_summaries (root);
ALTER TABLE stack_summaries ALTER body SET STORAGE EXTERNAL;
