//! One running plug-in.
//!
//! A plug-in does not notice that its client has died. So it runs in the process group of a shell
//! that waits on a pipe. When the pipe closes, as it does also after `kill -9`, the shell removes the
//! private folder and kills the group, with whatever the plug-in has started.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{env, io};

use prost::Message;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::protocol::{Client, Method, Protocol};

const KEEPER: &str = r#"trap '' HUP INT TERM; read -r _; rm -rf -- "$1"; kill -9 0"#;
/// By this a plug-in knows that no user has started it. It is public.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// A plug-in writes a trace of each call unless these are off, and nobody reads it.
const LOGS: [&str; 5] = ["SDK", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA", "SDK_MUX", "SDK_PROTO"];
const LONGEST_LINE: u64 = 4096;
const LONGEST_START: Duration = Duration::from_secs(30);

pub(crate) struct Process {
    pub(crate) client: Client,
    /// The line of its panic. The sender goes when the process does.
    panic: watch::Receiver<Option<String>>,
    _keeper: Child,
}

impl Process {
    /// The error follows the plug-in's name in a sentence.
    pub(crate) async fn start(program: &Path) -> Result<Self, String> {
        let cannot = |error: io::Error| format!("cannot be started: {error}");
        let mut folder = tempfile::Builder::new();
        let folder = folder.prefix("settle-").permissions(Permissions::from_mode(0o700));
        let folder = folder.tempdir().map_err(cannot)?;
        let mut keeper = command(Path::new("/bin/sh"));
        keeper.args(["-c", KEEPER, "settle-keeper"]).arg(folder.path()).stdin(Stdio::piped());
        let keeper = keeper.process_group(0).spawn().map_err(cannot)?;
        let group = keeper.id().and_then(|id| i32::try_from(id).ok()).ok_or("cannot be started")?;
        let folder = folder.keep();

        let mut plugin = command(program);
        plugin.envs([("HOME", &folder), ("TMPDIR", &folder), ("PLUGIN_UNIX_SOCKET_DIR", &folder)]);
        plugin.envs([("TF_PLUGIN_MAGIC_COOKIE", COOKIE), ("PLUGIN_PROTOCOL_VERSIONS", "6,5")]);
        plugin.envs(LOGS.map(|name| (format!("TF_LOG_{name}"), "off")));
        plugin.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(group);
        let mut plugin = plugin.spawn().map_err(cannot)?;
        let pipes = plugin.stdout.take().zip(plugin.stderr.take());
        let (stdout, stderr) = pipes.ok_or("cannot be started")?;
        let (mut stdout, (said, panic)) = (BufReader::new(stdout), watch::channel(None));
        tokio::spawn(async move {
            tokio::join!(note_panic(stderr, &said), plugin.wait()).1.ok();
        });

        let connect = async {
            let line = line(&mut stdout).await.ok_or("has ended at its start")?;
            let (protocol, socket) = handshake(&line, &folder)?;
            Client::connect(socket, protocol).await.map_err(|why| format!("has started, but {why}"))
        };
        let late = |_| format!("has not started within {LONGEST_START:?}");
        let client = timeout(LONGEST_START, connect).await.map_err(late)??;
        tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
        tokio::spawn(client.clone().discard_output());
        Ok(Self { client, panic, _keeper: keeper })
    }

    /// The error follows the plug-in's name in a sentence. The call may have had its effect.
    pub(crate) async fn call<Q, A>(&self, method: Method, request: Q) -> Result<A, String>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let status = match self.client.call(method, request).await {
            Ok(answer) => return Ok(answer),
            Err(status) => status,
        };
        let mut panic = self.panic.clone();
        Err(match timeout(Duration::from_millis(500), panic.wait_for(Option::is_some)).await {
            Ok(Ok(line)) => format!("has crashed ({})", line.as_deref().unwrap_or_default()),
            Ok(Err(_)) => "has crashed".into(),
            Err(_) => format!("gave no answer that can be used ({})", status.message()),
        })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.panic.has_changed().is_err()
    }
}

/// A command that is given nothing of this process's environment but its `PATH`.
fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The next line, or piece of a long one.
async fn line(from: &mut BufReader<impl AsyncRead + Unpin>) -> Option<String> {
    let mut bytes = Vec::new();
    from.take(LONGEST_LINE).read_until(b'\n', &mut bytes).await.ok().filter(|read| *read > 0)?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// Reads the plug-in's log, and keeps only this of it: the rest may have secrets that we cannot know.
async fn note_panic(log: impl AsyncRead + Unpin, said: &watch::Sender<Option<String>>) {
    let mut log = BufReader::new(log);
    while let Some(line) = line(&mut log).await {
        if line.starts_with("panic: ") {
            said.send_replace(Some(line));
        }
    }
}

/// Reads a first line such as `1|5|unix|PATH|grpc|`.
fn handshake<'a>(line: &'a str, folder: &Path) -> Result<(Protocol, &'a Path), &'static str> {
    let ["1", version, network, address, ref rest @ ..] = Vec::from_iter(line.split('|'))[..]
    else {
        return Err("does not greet as a plug-in does");
    };
    let protocol = match (version, rest.first()) {
        ("5", Some(&"grpc")) => Protocol::V5,
        ("6", Some(&"grpc")) => Protocol::V6,
        _ => return Err("speaks neither protocol 5 nor 6"),
    };
    let is_private = network == "unix" && Path::new(address).parent() == Some(folder);
    is_private.then_some((protocol, Path::new(address))).ok_or("listens outside its private folder")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_socket_in_the_private_folder_is_called() {
        let read = |line| handshake(line, Path::new("/own"));
        assert_eq!(read("1|6|unix|/own/a|grpc|"), Ok((Protocol::V6, Path::new("/own/a"))));
        for (line, why) in [
            ("1|5|tcp|127.0.0.1:1|grpc|", "private folder"),
            ("1|5|unix|/own/../a|grpc|", "private folder"),
            ("1|4|unix|/own/a|netrpc", "neither protocol"),
            ("hello", "does not greet"),
        ] {
            assert!(read(line).unwrap_err().contains(why), "{line}");
        }
    }
}
