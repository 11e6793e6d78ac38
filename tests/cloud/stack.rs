//! One stack, driven through the `settle` binary.

use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::project::{Project, Variables};

const NAME: &str = "demo";

pub(crate) struct Stack {
    folder: TempDir,
    pub(crate) variables: Variables,
}

/// How a command ended.
#[derive(Debug)]
pub(crate) struct Ending {
    pub(crate) code: Option<i32>,
    pub(crate) printed: Value,
    pub(crate) stderr: String,
}

impl Stack {
    pub(crate) fn new(project: &Project) -> Self {
        Self { folder: TempDir::new().unwrap(), variables: project.variables() }
    }

    pub(crate) fn start_up(&self, template: &str, options: &[&str]) -> Child {
        std::fs::write(self.folder.path().join("template.yaml"), template).unwrap();
        self.start(
            &[&["up", "template.yaml", "--name", NAME, "--timeout", "10m", "--yes"], options]
                .concat(),
        )
    }

    /// Puts a file beside the template.
    pub(crate) fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    pub(crate) async fn up(&self, template: &str, options: &[&str]) -> Ending {
        Ending::of(&mut self.start_up(template, options)).await
    }

    pub(crate) async fn plan(&self, template: &str, options: &[&str]) -> Ending {
        std::fs::write(self.folder.path().join("template.yaml"), template).unwrap();
        Ending::of(&mut self.start(&[&["plan", "template.yaml", "--name", NAME], options].concat()))
            .await
    }

    pub(crate) async fn run(&self, words: &str) -> Ending {
        Ending::of(&mut self.start(&Vec::from_iter(words.split(' ')))).await
    }

    /// Deletes the stack, and checks that it leaves nothing in the project.
    pub(crate) async fn down(self, project: Project) {
        self.try_down().await.outputs();
        project.remove().await;
    }

    pub(crate) async fn try_down(&self) -> Ending {
        Ending::of(&mut self.start(&["down", NAME])).await
    }

    /// The exit code and the stdout of a command, as a person reads it.
    pub(crate) async fn says(&self, words: &str) -> (Option<i32>, String) {
        let words = Vec::from_iter(words.split(' ').chain(["--json=false"]));
        let ran = self.start(&words).wait_with_output().await.unwrap();
        (ran.status.code(), String::from_utf8(ran.stdout).unwrap())
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// The exit code and all the output of a script that finds `settle` on its path.
    pub(crate) async fn script(
        &self,
        name: &str,
        words: &str,
        variables: [(&str, &str); 1],
    ) -> (Option<i32>, String) {
        let folder = std::path::Path::new(env!("CARGO_BIN_EXE_settle")).parent().unwrap();
        let mut command = self.command("/bin/bash");
        command.arg(name).args(words.split(' ')).envs(variables);
        let ran = command
            .env("PATH", format!("{}:/usr/bin:/bin", folder.display()))
            .output()
            .await
            .unwrap();
        (ran.status.code(), String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap())
    }

    fn start(&self, arguments: &[&str]) -> Child {
        self.command(env!("CARGO_BIN_EXE_settle"))
            .args(arguments)
            .env("SETTLE_JSON", "true")
            .spawn()
            .unwrap()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env_clear()
            .env("HOME", self.folder.path())
            .envs([("SETTLE_DATABASE", "sqlite://settle.db"), ("SETTLE_KEY_FILE", "key")])
            .envs(&self.variables)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }
}

impl Ending {
    pub(crate) async fn of(child: &mut Child) -> Self {
        let (stdout, stderr) = tokio::join!(read(child.stdout.take()), read(child.stderr.take()));
        let code = child.wait().await.unwrap().code();
        Self { code, printed: serde_json::from_str(&stdout).unwrap_or_default(), stderr }
    }

    /// The outputs of a command that must have succeeded.
    #[track_caller]
    pub(crate) fn outputs(&self) -> Value {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.printed["outputs"].clone()
    }

    /// For a failure that the plan or the operation may be the first to meet.
    #[track_caller]
    pub(crate) fn assert_failure(&self, words: &str) {
        assert!(
            self.code != Some(0) && self.stderr.contains(words),
            "{:?}: {}",
            self.code,
            self.stderr
        );
    }

    #[track_caller]
    pub(crate) fn assert_error(&self, code: i32, words: &str) {
        assert!(
            self.code == Some(code) && self.stderr.contains(words),
            "{:?}: {}",
            self.code,
            self.stderr
        );
    }
}

async fn read(pipe: Option<impl tokio::io::AsyncRead + Unpin>) -> String {
    let mut text = String::new();
    tokio::io::AsyncReadExt::read_to_string(&mut pipe.unwrap(), &mut text).await.unwrap();
    text
}
