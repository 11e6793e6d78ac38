//! One connection to RabbitMQ, on which each message is confirmed.

use std::sync::Arc;

use amqprs::{
    Ack, BasicProperties, Cancel, CloseChannel, Nack, Return,
    callbacks::ChannelCallback,
    channel::{
        BasicPublishArguments, Channel, ConfirmSelectArguments, ExchangeDeclareArguments,
        QueueBindArguments, QueueDeclareArguments,
    },
    connection::{Connection, OpenConnectionArguments},
    error::Error,
    tls::TlsAdaptor,
};
use async_trait::async_trait;
use rustls::ClientConfig;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::address::{Broker, Host};

const PRIORITIES: [&str; 2] = ["info", "error"];

pub(super) struct Publisher {
    /// Dropping it closes the channel.
    _connection: Connection,
    channel: Channel,
    verdicts: mpsc::UnboundedReceiver<bool>,
}

/// Passes on whether the broker has taken each message.
struct Verdicts(mpsc::UnboundedSender<bool>);

#[async_trait]
impl ChannelCallback for Verdicts {
    async fn close(&mut self, _: &Channel, _: CloseChannel) -> Result<(), Error> {
        _ = self.0.send(false);
        Ok(())
    }

    async fn cancel(&mut self, _: &Channel, _: Cancel) -> Result<(), Error> {
        Ok(())
    }

    async fn flow(&mut self, _: &Channel, active: bool) -> Result<bool, Error> {
        Ok(active)
    }

    async fn publish_ack(&mut self, _: &Channel, _: Ack) {
        _ = self.0.send(true);
    }

    async fn publish_nack(&mut self, _: &Channel, _: Nack) {
        _ = self.0.send(false);
    }

    /// No queue has taken it. That comes before its confirmation.
    async fn publish_return(&mut self, _: &Channel, _: Return, _: BasicProperties, _: Vec<u8>) {
        _ = self.0.send(false);
    }
}

impl Publisher {
    pub(super) async fn connect(
        broker: &Broker,
        host: &Host,
        tls: &Arc<ClientConfig>,
    ) -> Result<Self, Error> {
        let mut arguments =
            OpenConnectionArguments::new(&host.name, host.port, &host.user, &host.password);
        arguments.virtual_host(&broker.virtual_host).connection_name("settle");
        if broker.has_tls {
            arguments.tls_adaptor(TlsAdaptor::new(tls.clone().into(), host.name.clone()));
        }
        let connection = Connection::open(&arguments).await?;
        declare(&connection, broker).await?;
        let (channel, (sender, verdicts)) =
            (connection.open_channel(None).await?, mpsc::unbounded_channel());
        channel.register_callback(Verdicts(sender)).await?;
        channel.confirm_select(ConfirmSelectArguments::default()).await?;
        Ok(Self { _connection: connection, channel, verdicts })
    }

    /// Sends a notification in oslo.messaging's envelope, and waits until the broker has it.
    pub(super) async fn send(&mut self, broker: &Broker, message: &Value) -> Result<(), Error> {
        let priority = message["priority"].as_str().unwrap_or_default().to_lowercase();
        let mut arguments =
            BasicPublishArguments::new(&broker.exchange, &format!("{}.{priority}", broker.topic));
        let mut properties = BasicProperties::default();
        properties
            .with_content_type("application/json")
            .with_content_encoding("utf-8")
            .with_persistence(true);
        let body =
            json!({ "oslo.version": "2.0", "oslo.message": message.to_string() }).to_string();
        self.channel
            .basic_publish(properties, body.into(), arguments.mandatory(true).finish())
            .await?;
        match self.verdicts.recv().await {
            Some(true) => Ok(()),
            _ => Err(Error::ChannelUseError("the broker has not taken a message".into())),
        }
    }
}

/// Makes the exchange and the queues, so that nothing is dropped before a consumer has started. Those
/// that exist are used as they are: to declare one with other options would be refused.
async fn declare(connection: &Connection, broker: &Broker) -> Result<(), Error> {
    let channel = async || {
        let channel = connection.open_channel(None).await?;
        channel.register_callback(Verdicts(mpsc::unbounded_channel().0)).await.map(|()| channel)
    };
    let exchange = async |passive| {
        let mut arguments = ExchangeDeclareArguments::new(&broker.exchange, "topic");
        channel()
            .await?
            .exchange_declare(arguments.passive(passive).durable(broker.is_durable).finish())
            .await
    };
    if exchange(true).await.is_err() {
        exchange(false).await?;
    }
    for name in PRIORITIES.map(|priority| format!("{}.{priority}", broker.topic)) {
        let queue = async |passive| {
            let mut arguments = QueueDeclareArguments::new(&name);
            channel()
                .await?
                .queue_declare(arguments.passive(passive).durable(broker.is_durable).finish())
                .await
        };
        if queue(true).await.is_err() {
            queue(false).await?;
        }
        channel()
            .await?
            .queue_bind(QueueBindArguments::new(&name, &broker.exchange, &name))
            .await?;
    }
    Ok(())
}
