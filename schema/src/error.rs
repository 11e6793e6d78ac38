//! What can go wrong, sorted by what the caller should do about it.

/// A failure of the store. No message holds a password or a record's contents.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Trying again may help. When a commit answers this, it may or may not have taken effect.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    /// The process's memory is in use. The call may be repeated once there is
    /// [room](crate::memory::Account::room). Nothing was written.
    #[error("the server has no memory to spare just now")]
    NoRoom,
    /// It needs more than this many bytes, which is all that it can have. Nothing was written.
    #[error(
        "This needs more than the {} MiB of memory that one task may have. Make its values smaller, \
         or ask an operator to raise --memory-limit.",
        .0 >> 20
    )]
    TooLarge(usize),
    /// The project has a root stack of that name that is not deleted.
    #[error("the project already has a stack of that name: update it, or choose another name")]
    NameTaken,
    /// The project has a receipt for that request.
    #[error("a request with that id was already carried out: give each new request its own id")]
    RequestTaken,
    /// No tree has that root.
    #[error("no such stack is stored")]
    NoSuchTree,
    /// This content will never be taken, so trying again cannot help. Nothing was written.
    #[error("the database cannot take this: {0}")]
    Refused(String),
    /// A stored record does not unseal or decode.
    #[error("a stored record is unreadable: {0}; check the key file, or restore a backup")]
    Corrupt(String),
    /// The database's URL is malformed, or asks for something that is not supported.
    #[error("bad database URL: {0}")]
    BadUrl(String),
    /// The key file cannot be read or made.
    #[error("cannot use the key file {0}")]
    KeyFile(String),
    /// The database is sealed with a key that the key file lacks.
    #[error(
        "the database is sealed with another key: use the deployment's key file, \
         and keep old keys in it until a resealing has finished"
    )]
    WrongKey,
    /// A later release has migrated the database. It was left untouched.
    #[error(
        "the database has format {found}, and this release reads up to {supported}: upgrade Settle"
    )]
    NewerFormat {
        /// The database's format version.
        found: i64,
        /// The latest that this release knows.
        supported: i64,
    },
    /// Heat's database holds something that cannot be read.
    #[error("{0}")]
    Heat(String),
    /// The login, the database or the server's settings need an operator.
    #[error("cannot use the database: {0}")]
    Setup(String),
}

impl Error {
    /// Whether the same call may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::NoRoom)
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
