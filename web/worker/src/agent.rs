//! The websocket to an agent. It reconnects by itself, unless it was refused.

use tlpha_core::protocol::{CLOSE_REFUSED, FromWorker, Greeting, Link, ToAgent, VERSION, encode};
use wasm_bindgen::prelude::*;
use web_sys::{BinaryType, CloseEvent, MessageEvent, WebSocket};

use crate::{
    host,
    scope::{bytes_of, now_s, post},
};

/// The wait before trying again doubles from the first to the second.
const RETRY_S: [f64; 2] = [0.25, 4.0];

pub struct Agent {
    url: String,
    token: String,
    socket: Option<Socket>,
    retry_at_s: f64,
    retry_wait_s: f64,
}

/// Owns its callbacks, so that none outlives it.
struct Socket {
    socket: WebSocket,
    _callbacks: [Closure<dyn Fn(JsValue)>; 4],
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.socket.set_onopen(None);
        self.socket.set_onmessage(None);
        self.socket.set_onclose(None);
        self.socket.set_onerror(None);
        _ = self.socket.close();
    }
}

impl Agent {
    pub fn new(url: String, token: String) -> Self {
        post(&FromWorker::Link(Link::Connecting));
        Self { url, token, socket: None, retry_at_s: 0.0, retry_wait_s: RETRY_S[0] }
    }

    pub fn tick(&mut self) {
        if self.socket.is_none() && now_s() >= self.retry_at_s {
            match WebSocket::new(&self.url) {
                Ok(socket) => self.socket = Some(self.listen(socket)),
                Err(_) => self.give_up("this browser does not let a hosted page reach this computer".into()),
            }
        }
    }

    /// Returns whether there was a connection to send them on.
    pub fn send(&self, messages: impl IntoIterator<Item = ToAgent>) -> bool {
        let open = self.socket.as_ref().filter(|it| it.socket.ready_state() == WebSocket::OPEN);
        open.is_some_and(|it| {
            messages.into_iter().all(|message| it.socket.send_with_u8_array(&encode(&message)).is_ok())
        })
    }

    pub fn greeted(&mut self, version: u32) {
        if version == VERSION {
            self.retry_wait_s = RETRY_S[0];
            post(&FromWorker::Link(Link::Connected));
        } else {
            self.give_up(format!("the agent speaks protocol {version} and this page {VERSION}"));
        }
    }

    /// `refusal` is the agent's reason, if it turned the page away for good.
    pub fn lost(&mut self, refusal: Option<String>) {
        if let Some(reason) = refusal {
            return self.give_up(reason);
        }
        self.socket = None;
        self.retry_at_s = now_s() + self.retry_wait_s;
        self.retry_wait_s = (2.0 * self.retry_wait_s).min(RETRY_S[1]);
        post(&FromWorker::Link(Link::Lost));
    }

    pub fn give_up(&mut self, reason: String) {
        (self.socket, self.retry_at_s) = (None, f64::INFINITY);
        post(&FromWorker::Link(Link::Refused(reason)));
    }

    fn listen(&self, socket: WebSocket) -> Socket {
        let greeting = Greeting { token: self.token.clone(), version: VERSION };
        let (greeting, sender) = (serde_json::to_string(&greeting).expect("text and a number"), socket.clone());
        let on_open = Closure::new(move |_: JsValue| _ = sender.send_with_str(&greeting));
        let on_message = Closure::new(|event: JsValue| {
            host::with(|host| host.hear_agent(&bytes_of(event.unchecked_ref::<MessageEvent>())));
        });
        let on_close = Closure::new(|event: JsValue| {
            let event: CloseEvent = event.unchecked_into();
            host::with(|host| host.lose_agent((event.code() == CLOSE_REFUSED).then(|| event.reason())));
        });
        // Chromium never closes a socket that a content security policy has blocked.
        let on_error = Closure::new(|_: JsValue| host::with(|host| host.lose_agent(None)));
        let callbacks: [Closure<dyn Fn(JsValue)>; 4] = [on_open, on_message, on_close, on_error];
        socket.set_binary_type(BinaryType::Arraybuffer);
        socket.set_onopen(Some(callbacks[0].as_ref().unchecked_ref()));
        socket.set_onmessage(Some(callbacks[1].as_ref().unchecked_ref()));
        socket.set_onclose(Some(callbacks[2].as_ref().unchecked_ref()));
        socket.set_onerror(Some(callbacks[3].as_ref().unchecked_ref()));
        Socket { socket, _callbacks: callbacks }
    }
}
