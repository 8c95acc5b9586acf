//! Takes alerts from the outbox to an MQTT broker, in order and at least once.

use std::{convert::Infallible, fs, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rumqttc::{AsyncClient, Event, LastWill, MqttOptions, Packet, QoS, Transport};
use tokio::{sync::watch, task::block_in_place};

use super::{scribe::Written, settings::Mqtt, store::Store};
use crate::files::read_private;

const RETRY: Duration = Duration::from_secs(1);
const LARGEST_MESSAGE_BYTES: usize = 1 << 20;
/// What is escaped in a name, so that it is one level of a topic and no wildcard.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');
/// A topic holds 65,535 bytes. The message has the whole id.
const LONGEST_LEVEL_CHARS: usize = 256;

pub struct Postman {
    options: MqttOptions,
    /// `PREFIX/AGENT`
    root: String,
}

impl Postman {
    /// Reads the certificate and the password, so that a wrong path fails at the start.
    pub fn new(settings: &Mqtt) -> Result<Self> {
        let root = format!("{}/{}", settings.prefix, level(&settings.agent));
        let port = settings.port.unwrap_or(if settings.tls { 8883 } else { 1883 });
        let mut options = MqttOptions::new(format!("tlpha-{}", level(&settings.agent)), &settings.host, port);
        options
            .set_keep_alive(Duration::from_secs(20))
            .set_max_packet_size(LARGEST_MESSAGE_BYTES, LARGEST_MESSAGE_BYTES);
        options.set_last_will(LastWill::new(format!("{root}/status"), "offline", QoS::AtLeastOnce, true));
        if let Some(path) = &settings.ca_file {
            let authority = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            options.set_transport(Transport::tls(authority, None, None));
        } else if settings.tls {
            options.set_transport(Transport::tls_with_default_config());
        }
        if let Some(username) = &settings.username {
            let password = settings.password_file.as_deref().map(read_private).transpose()?.unwrap_or_default();
            options.set_credentials(username, password.trim_end_matches(['\r', '\n']));
        }
        Ok(Self { options, root })
    }

    /// `problem` says why alerts are waiting, while they are.
    pub async fn run(
        self,
        store: Arc<Store>,
        mut written: watch::Receiver<Written>,
        problem: watch::Sender<Option<String>>,
    ) {
        loop {
            let Err(error) = self.deliver(&store, &mut written, &problem).await;
            let now = format!("alerts wait for the MQTT broker: {error}");
            if problem.send_replace(Some(now.clone())).as_ref() != Some(&now) {
                tracing::warn!("{now}");
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    /// One connection. One message is in flight at a time, so the next acknowledgement is its own.
    async fn deliver(
        &self,
        store: &Store,
        written: &mut watch::Receiver<Written>,
        problem: &watch::Sender<Option<String>>,
    ) -> Result<Infallible> {
        let (client, mut connection) = AsyncClient::new(self.options.clone(), 4);
        let (acknowledge, mut acknowledged) = tokio::sync::mpsc::unbounded_channel();
        // Polled without a break, since the library does not promise that a poll can be abandoned.
        let listen = async {
            loop {
                if let Event::Incoming(Packet::PubAck(_)) = connection.poll().await? {
                    acknowledge.send(())?;
                }
            }
        };
        let post = async {
            client.publish(format!("{}/status", self.root), QoS::AtLeastOnce, true, "online").await?;
            acknowledged.recv().await;
            problem.send_replace(None);
            tracing::info!("connected to the MQTT broker");
            loop {
                while let Some((position, alert)) = block_in_place(|| store.next_to_post())? {
                    let topic = format!("{}/alerts/{}", self.root, level(alert.id.as_str()));
                    client.publish(topic, QoS::AtLeastOnce, false, serde_json::to_vec(&alert)?).await?;
                    acknowledged.recv().await;
                    block_in_place(|| store.mark_posted(position))?;
                }
                written.changed().await?;
            }
        };
        tokio::select! {
            ended = listen => ended,
            ended = post => ended,
        }
    }
}

fn level(name: &str) -> String {
    utf8_percent_encode(&name.chars().take(LONGEST_LEVEL_CHARS).collect::<String>(), ESCAPED).to_string()
}
