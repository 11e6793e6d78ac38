//! A link to a server that the test can break.

use std::sync::Arc;

use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::Notify,
    task::JoinHandle,
};

pub(crate) struct Proxy {
    pub(crate) url: String,
    cut: Arc<Notify>,
    task: JoinHandle<()>,
}

impl Proxy {
    /// The first connection loses every reply from the moment that it carries `drop_replies_after`.
    pub(crate) async fn new(server: &str, mut drop_replies_after: Option<&'static [u8]>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (server, cut) = (server.to_owned(), Arc::new(Notify::new()));
        let scissors = cut.clone();
        let task = tokio::spawn(async move {
            loop {
                let (client, _) = listener.accept().await.unwrap();
                let server = TcpStream::connect(&server).await.unwrap();
                tokio::select! {
                    _ = relay(client, server, drop_replies_after.take()) => {}
                    () = scissors.notified() => {}
                }
            }
        });
        Self { url, cut, task }
    }

    /// Breaks the connection. The next one will work.
    pub(crate) fn cut(&self) {
        self.cut.notify_one();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn relay(
    mut client: TcpStream,
    mut server: TcpStream,
    drop_replies_after: Option<&[u8]>,
) -> io::Result<()> {
    let (mut request, mut reply) = ([0; 4096], [0; 4096]);
    let mut sent = Vec::<u8>::new();
    loop {
        let deaf = drop_replies_after
            .is_some_and(|mark| sent.windows(mark.len()).any(|bytes| bytes == mark));
        tokio::select! {
            read = client.read(&mut request) => match read? {
                0 => return Ok(()),
                count => {
                    sent.extend(&request[..count]);
                    server.write_all(&request[..count]).await?;
                }
            },
            read = server.read(&mut reply), if !deaf => match read? {
                0 => return Ok(()),
                count => client.write_all(&reply[..count]).await?,
            },
        }
    }
}
