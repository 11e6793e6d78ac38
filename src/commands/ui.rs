//! `settle ui`.

use std::io::Write;
use std::net::Ipv4Addr;

use clap::Args;
use tokio::net::TcpListener;

use crate::{client::Client, error::Error, live, options::Global, signals::Signals, ui::Terminal};

/// Open a live, read-only view of the stacks in the browser
#[derive(Args)]
pub(crate) struct Ui {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long)]
    port: Option<u16>,

    /// Only print the address. That is the default where there is no terminal
    #[arg(long)]
    no_open: bool,
}

impl Ui {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let mut signals = Signals::catch()?;
        let cannot = |error| Error::Input(format!("cannot listen on 127.0.0.1: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port.unwrap_or(0)))
            .await
            .map_err(cannot)?;
        let token = uuid::Uuid::new_v4().simple().to_string();
        let url = format!("http://{}/{token}/", listener.local_addr().map_err(cannot)?);
        match global.json {
            true => terminal.print_exactly(&serde_json::json!({ "url": url }).to_string())?,
            false => terminal.print_exactly(&url)?,
        }
        let opened = (!self.no_open && terminal.can_ask()).then(|| open_browser(&url));
        if let Some(Err(error)) = &opened {
            terminal
                .warn(&format!("cannot open a browser, so open that address yourself: {error}"));
        }
        tokio::select! {
            outcome = live::serve(listener, &token, &client) => outcome.map_err(cannot),
            _ = signals.next() => Ok(()),
        }
    }
}

/// The browser gets a private file that leads to the address, since any user can read its command line.
fn open_browser(url: &str) -> std::io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("settle-").suffix(".html").tempfile()?;
    write!(file, r#"<!doctype html><meta http-equiv="refresh" content="0; url={url}">"#)?;
    open::that_detached(file.path()).map(|()| file)
}
