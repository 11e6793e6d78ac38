//! The tables, as the migrations leave them. Ids and users' text are bytes; times are milliseconds.

diesel::table! {
    settle_format {
        id -> BigInt,
        version -> BigInt,
        key_check -> Binary,
    }
}

diesel::table! {
    trees (root) {
        root -> Binary,
        revision -> BigInt,
        credential -> Nullable<Binary>,
    }
}

diesel::table! {
    stacks {
        id -> Binary,
        root -> Binary,
        parent -> Nullable<Binary>,
        depth -> BigInt,
        project -> Binary,
        owner -> Nullable<Binary>,
        created_at -> BigInt,
        name -> Binary,
        live_name -> Nullable<Binary>,
        action -> Text,
        status -> Text,
        updated_at -> Nullable<BigInt>,
        deleted_at -> Nullable<BigInt>,
        body -> Binary,
    }
}

diesel::table! {
    stack_summaries {
        id -> Binary,
        root -> Binary,
        body -> Binary,
    }
}

diesel::table! {
    stack_tags (stack, tag) {
        stack -> Binary,
        tag -> Binary,
    }
}

diesel::table! {
    resources {
        id -> Binary,
        root -> Binary,
        stack -> Binary,
        name -> Binary,
        full_name -> Binary,
        created_at -> BigInt,
        is_current -> Bool,
        action -> Text,
        status -> Text,
        updated_at -> BigInt,
        body -> Binary,
    }
}

diesel::table! {
    sync_points {
        id -> Binary,
        root -> Binary,
        stack -> Binary,
        waiting -> BigInt,
        due_at -> Nullable<BigInt>,
        holder -> Nullable<Binary>,
        epoch -> BigInt,
        deadline -> BigInt,
        body -> Binary,
    }
}

diesel::table! {
    events (root, position) {
        root -> Binary,
        position -> BigInt,
        stack -> Binary,
        action -> Text,
        status -> Text,
        created_at -> BigInt,
        body -> Binary,
    }
}

diesel::table! {
    contents (root, digest, part) {
        root -> Binary,
        digest -> Binary,
        part -> BigInt,
        parts -> BigInt,
        body -> Binary,
    }
}

diesel::table! {
    receipts {
        id -> Binary,
        root -> Binary,
        project -> Binary,
        request -> Binary,
        created_at -> BigInt,
        body -> Binary,
    }
}

diesel::table! {
    entries {
        id -> Binary,
        root -> Binary,
        project -> Binary,
        kind -> Text,
        subject -> Nullable<Binary>,
        body -> Binary,
    }
}

diesel::table! {
    settings (name) {
        name -> Text,
        value -> Binary,
    }
}

diesel::table! {
    workers {
        id -> Binary,
        address -> Binary,
        expires_at -> BigInt,
    }
}

diesel::allow_tables_to_appear_in_same_query!(sync_points, workers);
