-- The tables stay. Records gain fields and kinds of work that format 1 would drop or fail to read.
UPDATE settle_format SET version = version;
