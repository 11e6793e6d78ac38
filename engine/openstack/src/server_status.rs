//! What Nova lets a server do in each status that lasts until someone ends it.
//!
//! Settle never resumes, unshelves or starts a server in order to change it. Its user has left it so
//! on purpose, and is told what to do.

use settle_resources::{Failure, Fields, Result};
use settle_template::Value;

/// A kind of call on a server.
#[derive(Clone, Copy)]
pub(crate) enum Change {
    Resize,
    Rebuild,
    Ports,
    Volumes,
    /// Its metadata or its tags.
    Labels,
    Password,
}

impl Change {
    /// Whether Nova takes it in this status, or will once its present task has ended.
    pub(crate) fn is_possible(self, server: &Value) -> bool {
        self.check(server).is_ok()
    }

    /// Refuses it, with what the user can do, unless it [is possible](Self::is_possible).
    pub(crate) fn check(self, server: &Value) -> Result<()> {
        use Change::{Labels, Password, Ports, Rebuild, Resize, Volumes};
        let (state, remedy) = match (server.field("status").str(), self) {
            _ if server["OS-EXT-STS:task_state"].is_string() => return Ok(()),
            ("SHUTOFF", Password) => ("stopped", "start it"),
            ("PAUSED", Resize | Rebuild | Password) => ("paused", "unpause it"),
            ("SUSPENDED", Resize | Rebuild | Ports | Volumes | Password) => {
                ("suspended", "resume it")
            }
            ("SHELVED" | "SHELVED_OFFLOADED", Resize | Rebuild | Ports | Labels | Password) => {
                ("shelved", "unshelve it")
            }
            ("VERIFY_RESIZE", Resize | Rebuild | Ports | Labels | Password) => {
                ("being resized", "confirm or revert that")
            }
            ("RESCUE", _) => ("in rescue mode", "unrescue it"),
            ("ERROR", Resize | Ports | Volumes | Labels | Password) => ("in error", "repair it"),
            _ => return Ok(()),
        };
        let what = match self {
            Resize => "its flavor cannot be changed",
            Rebuild => "it cannot be rebuilt",
            Ports => "no port can be attached or detached",
            Volumes => "no volume can be attached or detached",
            Labels => "its metadata and tags cannot be changed",
            Password => "admin_pass cannot be changed",
        };
        let id = server.field("id").str();
        Err(Failure::unsupported(format!(
            "{what} while the server is {state}; {remedy} first (server {id})"
        )))
    }
}

/// Whether a server is on no host, so that Cinder shows its volumes as only reserved.
pub(crate) fn is_shelved(server: &Value) -> bool {
    matches!(server.field("status").str(), "SHELVED" | "SHELVED_OFFLOADED")
}
