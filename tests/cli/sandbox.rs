//! Runs the real binary in a folder, a home and a database of its own.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use serde_json::Value;
use settle_proto::v1::orchestration_client::OrchestrationClient;
use settle_schema::{KeyFile, Options, Store, testing::TestDatabase};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStderr, ChildStdout, Command},
    time::{sleep, timeout},
};
use tonic::transport::Channel;

use crate::templates::CHAIN;

/// Only a test that has failed waits this long.
const WAIT_LIMIT: Duration = Duration::from_secs(120);

pub(crate) async fn patiently<T>(future: impl Future<Output = T>) -> T {
    timeout(WAIT_LIMIT, future).await.expect("an end to the wait")
}

pub(crate) async fn until(mut condition: impl AsyncFnMut() -> bool) {
    patiently(async {
        while !condition().await {
            sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

pub(crate) struct Sandbox {
    folder: TempDir,
    database: TestDatabase,
}

impl Sandbox {
    /// A sandbox that holds `chain.yaml`.
    pub(crate) async fn new() -> Self {
        let sandbox =
            Self { folder: TempDir::new().unwrap(), database: TestDatabase::create().await };
        sandbox.write("chain.yaml", CHAIN);
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// `settle` with these words, and none of the variables of whoever runs the tests.
    pub(crate) fn settle(&self, words: &str) -> Settle {
        words.split_whitespace().fold(self.command(env!("CARGO_BIN_EXE_settle")), Settle::arg)
    }

    pub(crate) fn command(&self, program: &str) -> Settle {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env_clear().env("HOME", self.path("home"));
        Settle(command).env("SETTLE_DATABASE", self.database.url())
    }

    /// Runs a command in a terminal at which someone types this. All that it shows is `stdout`.
    pub(crate) async fn at_terminal(&self, words: &str, typed: &str, variables: &str) -> Ran {
        self.write("typed", typed);
        let line = format!("{variables} '{}' {words}", env!("CARGO_BIN_EXE_settle"));
        let mut script = self.command("script").arg("-qec").arg(line).arg("/dev/null");
        script.0.stdin(fs::File::open(self.path("typed")).unwrap());
        script.env("PATH", &std::env::var("PATH").unwrap()).run().await
    }

    pub(crate) async fn run(&self, words: &str) -> Ran {
        self.settle(words).run().await
    }

    /// What a command that succeeds prints with `--json`.
    pub(crate) async fn json(&self, words: &str) -> Value {
        self.settle(words).arg("--json").run().await.exits(0).json()
    }

    /// Starts `serve` or `worker` on a free port.
    pub(crate) async fn serve(&self, words: &str) -> Server {
        self.settle(words).serve().await
    }

    /// The database, behind the back of a binary that has used it.
    pub(crate) async fn store(&self) -> Store {
        let keys = KeyFile::open(&self.path("home/.local/share/settle/key"), false).unwrap();
        Store::open(self.database.url(), keys, Options::default()).await.unwrap()
    }
}

pub(crate) struct Settle(pub(crate) Command);

impl Settle {
    pub(crate) fn arg(mut self, word: impl AsRef<Path>) -> Self {
        self.0.arg(word.as_ref());
        self
    }

    pub(crate) fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env(name, value);
        self
    }

    pub(crate) fn inside(mut self, folder: PathBuf) -> Self {
        self.0.current_dir(folder);
        self
    }

    pub(crate) async fn run(self) -> Ran {
        self.spawn().end().await
    }

    pub(crate) fn spawn(mut self) -> Running {
        let mut child = self.0.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let stderr = BufReader::new(child.stderr.take().unwrap());
        Running { child, stdout, stderr, seen: Ran::default() }
    }

    pub(crate) async fn serve(self) -> Server {
        let mut process = self.arg("--listen=127.0.0.1:0").spawn();
        let line = process.prints("\n").await;
        let url = line.strip_prefix("listening on ").unwrap().trim_end().to_owned();
        Server { url, process }
    }
}

pub(crate) struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    stderr: BufReader<ChildStderr>,
    seen: Ran,
}

impl Running {
    /// Waits until stdout holds this text, and gives all of it so far.
    pub(crate) async fn prints(&mut self, text: &str) -> &str {
        while !self.seen.stdout.contains(text) {
            if patiently(self.stdout.read_line(&mut self.seen.stdout)).await.unwrap() == 0 {
                self.stderr.read_to_string(&mut self.seen.stderr).await.unwrap();
                panic!("it ended without printing {text:?}: {:?}", self.seen);
            }
        }
        &self.seen.stdout
    }

    /// Waits until stderr holds this text, and gives all of it so far.
    pub(crate) async fn says(&mut self, text: &str) -> &str {
        while !self.seen.stderr.contains(text) {
            let read = patiently(self.stderr.read_line(&mut self.seen.stderr)).await.unwrap();
            assert!(read > 0, "it ended without saying {text:?}: {:?}", self.seen);
        }
        &self.seen.stderr
    }

    /// Sends it a signal, by name, and waits for its end.
    pub(crate) async fn stop(self, signal: &str) -> Ran {
        let kill = format!("kill -s {signal} {}", self.child.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
        self.end().await
    }

    pub(crate) async fn end(self) -> Ran {
        let Self { mut child, mut stdout, mut stderr, mut seen } = self;
        let (stdout, stderr) =
            (stdout.read_to_string(&mut seen.stdout), stderr.read_to_string(&mut seen.stderr));
        let (status, ..) =
            patiently(async { tokio::try_join!(child.wait(), stdout, stderr) }).await.unwrap();
        Ran { code: status.code(), ..seen }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn saying(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub(crate) struct Server {
    pub(crate) url: String,
    pub(crate) process: Running,
}

impl Server {
    pub(crate) fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub(crate) async fn channel(&self) -> Channel {
        Channel::from_shared(self.url.clone()).unwrap().connect().await.unwrap()
    }

    /// A client with gRPC's default limits.
    pub(crate) async fn client(&self) -> OrchestrationClient<Channel> {
        OrchestrationClient::new(self.channel().await)
    }
}

/// Commands and all that they print, as a terminal would show them, for a snapshot.
pub(crate) async fn transcript(sandbox: &Sandbox, commands: &[&str]) -> String {
    let mut text = String::new();
    for words in commands {
        let Ran { code, stdout, stderr } = sandbox.run(words).await;
        text += &format!("$ settle {words}\n");
        text.extend(stderr.lines().map(|line| format!("! {line}").trim_end().to_owned() + "\n"));
        text += &format!("{stdout}[exit {}]\n\n", code.unwrap());
    }
    text
}

/// Compares text with its stored file. Ids and times are masked at their own width.
macro_rules! assert_screen {
    ($name:literal, $text:expr) => {{
        let text = $text;
        let filters = vec![
            (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"),
            (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "YYYY-MM-DDThh:mm:ssZ"),
            (r"-(first|second|web|\d|disk|machine|lookup)-[a-z2-7]{12}", "-$1-xxxxxxxxxxxx"),
            (r#""cursor": "\w+""#, r#""cursor": "x""#),
        ];
        insta::with_settings!(
            { filters => filters, omit_expression => true, prepend_module_to_snapshot => false },
            { insta::assert_snapshot!($name, text) }
        );
    }};
}
pub(crate) use assert_screen;
