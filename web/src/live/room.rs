use leptos::{ev, prelude::*, svg::Svg};
use tlpha_csi::protocol::{FloorPlan, Position, Sender, SourceCommand};

use crate::{state::Page, widgets::take_arrow};

/// The drawing's width, in its own units.
const WIDTH: f64 = 320.0;
/// An arrow key moves a sender about a tenth of a wavelength, and ten times that with Shift.
const KEY_STEP_M: f64 = 0.0125;
/// How long a key press goes on from the one before, since the plan shows a move only some time later.
const KEY_RUN_MS: f64 = 1000.0;

/// A simulated room from above. Devices and attackers can be dragged, or moved with the arrow keys.
#[component]
pub fn RoomPlan(source: usize, plan: Memo<Option<FloorPlan>>) -> impl IntoView {
    let page = Page::get();
    let size_m = Memo::new(move |_| plan.with(|plan| plan.as_ref().map_or([1.0; 2], |plan| plan.size_m)));
    let place = move |[x, y]: Position| {
        let scale = WIDTH / size_m.get()[0];
        format!("translate({:.1} {:.1})", x * scale, y * scale)
    };
    let drawing = NodeRef::<Svg>::new();
    let dragged = RwSignal::new(None::<Sender>);
    let drag = move |event: ev::PointerEvent| {
        let (Some(sender), Some(drawing)) = (dragged.get_untracked(), drawing.get_untracked()) else { return };
        let (area, [width_m, height_m]) = (drawing.get_bounding_client_rect(), size_m.get_untracked());
        let x = (f64::from(event.client_x()) - area.x()) / area.width() * width_m;
        let y = (f64::from(event.client_y()) - area.y()) / area.height() * height_m;
        page.steer(source, SourceCommand::Move(sender, [x, y]));
    };

    let senders =
        Memo::new(move |_| plan.get().into_iter().flat_map(|it| it.transmitters).map(|it| it.0).collect::<Vec<_>>());
    let marker = move |sender: Sender| {
        let (label, attacker) = match &sender {
            Sender::Device(id) => (id.to_string(), false),
            Sender::AttackerOf(id) => (format!("fake {id}"), true),
        };
        let (sought, grabbed) = (sender.clone(), sender.clone());
        let position = Memo::new(move |_| {
            plan.with(|plan| Some(plan.as_ref()?.transmitters.iter().find(|it| it.0 == sought)?.1)).unwrap_or_default()
        });
        let grab = move |event: ev::PointerEvent| {
            drawing.get_untracked().inspect(|drawing| _ = drawing.set_pointer_capture(event.pointer_id()));
            dragged.set(Some(grabbed.clone()));
        };
        let last_nudge = StoredValue::new(None::<(f64, Position)>);
        let nudge = move |event: ev::KeyboardEvent| {
            let Some(direction) = take_arrow(&event) else { return };
            let recent = last_nudge.get_value().filter(|(at_ms, _)| event.time_stamp() - at_ms < KEY_RUN_MS);
            let from = recent.map_or(position.get_untracked(), |(_, target)| target);
            let (step_m, size_m) = (KEY_STEP_M * if event.shift_key() { 10.0 } else { 1.0 }, size_m.get_untracked());
            let target = [0, 1].map(|axis| (from[axis] + f64::from(direction[axis]) * step_m).clamp(0.0, size_m[axis]));
            last_nudge.set_value(Some((event.time_stamp(), target)));
            page.steer(source, SourceCommand::Move(sender.clone(), target));
        };
        // A label goes above its marker where it would cover another one.
        let label_y = Memo::new(move |_| {
            let scale = WIDTH / size_m.get()[0];
            let covers = |[x, y]: Position| {
                (x - position.get()[0]).abs() * scale < 35.0 && (0.1..30.0).contains(&((y - position.get()[1]) * scale))
            };
            if plan.read().iter().flat_map(|it| &it.transmitters).any(|it| covers(it.1)) { -13 } else { 21 }
        });
        view! {
            <g class="sender" class:attacker=attacker transform=move || place(position.get()) tabindex="0" role="button"
                aria-label=format!("{label}: move with the arrow keys") on:pointerdown=grab on:keydown=nudge>
                <circle r="14" />
                <path d=if attacker { "M0-10 10 0 0 10-10 0z" } else { "M-8 0a8 8 0 1 0 16 0 8 8 0 1 0-16 0" } />
                <text y=label_y>{label.clone()}</text>
            </g>
        }
    };
    let person = move |position| view! { <ellipse class="person" rx="9" ry="6" transform=place(position) /> };
    view! {
        <svg class="room" node_ref=drawing role="group" aria-label="The room from above"
            viewBox=move || format!("0 0 {WIDTH} {:.0}", WIDTH * size_m.get()[1] / size_m.get()[0])
            on:pointermove=drag on:lostpointercapture=move |_| dragged.set(None)>
            {move || plan.get().into_iter().flat_map(|plan| plan.people).map(person).collect_view()}
            <g class="receiver" transform=move || plan.with(|plan| plan.as_ref().map(|plan| place(plan.receiver)))>
                <path d="M0-9 9 7H-9z" />
                <text y="19">"receiver"</text>
            </g>
            <For each=move || senders.get() key=|sender| format!("{sender:?}") children=marker />
        </svg>
        <p class="hint">{move || format!("{} x {} m. Drag a device or a spoofer, or Tab to it and use the arrow keys, with Shift for long steps. Ovals are people.", size_m.get()[0], size_m.get()[1])}</p>
    }
}
