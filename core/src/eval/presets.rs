//! The experiments that come with the product. Each is its own file, followed by what its family shares.

use tlpha_csi::protocol::{AttackKind, lab::Preset};
use toml::{Table, Value};

macro_rules! preset {
    ($name:literal $(, $shared:literal)*) => {
        ($name, concat!(
            include_str!(concat!("presets/", $name, ".toml")),
            $("\n", include_str!(concat!("presets/shared/", $shared, ".toml")),)*
        ))
    };
}

const FILES: [(&str, &str); 26] = [
    preset!("tl-pha-fig3", "tl-pha", "tl-pha-doppler"),
    preset!("tl-pha-fig4", "tl-pha", "tl-pha-doppler"),
    preset!("tl-pha-fig5", "tl-pha", "tl-pha-doppler"),
    preset!("tl-pha-table1", "tl-pha", "tl-pha-doppler"),
    preset!("tl-pha-fig6", "freezing", "tl-pha", "tl-pha-doppler"),
    preset!("tl-pha-fig7", "freezing", "tl-pha", "tl-pha-doppler"),
    preset!("tl-pha-fig8", "tl-pha", "tl-pha-doppler"),
    preset!("tl-pha-fig9", "tl-pha", "tl-pha-doppler"),
    preset!("tl-pha-fig10a", "testbed"),
    preset!("tl-pha-fig10b", "testbed"),
    preset!("tl-pha-fig10c", "testbed"),
    preset!("tl-pha-fig10d", "testbed"),
    preset!("tl-pha-doppler", "tl-pha"),
    preset!("conv-lstm-fig6", "conv-lstm"),
    preset!("conv-lstm-fig7", "conv-lstm"),
    preset!("conv-lstm-fig8", "conv-lstm"),
    preset!("conv-lstm-fig9", "conv-lstm"),
    preset!("conv-lstm-fig10", "conv-lstm"),
    preset!("conv-lstm-fig11", "conv-lstm"),
    preset!("conv-lstm-fig12", "conv-lstm"),
    preset!("conv-lstm-table4", "conv-lstm"),
    preset!("conv-lstm-table5", "conv-lstm"),
    preset!("conv-lstm-doppler", "conv-lstm"),
    preset!("evaluate"),
    preset!("distance", "office"),
    // Last, as the pattern of one preset for each attack.
    preset!("attack", "office"),
];

pub fn presets() -> Vec<Preset> {
    let [files @ .., (_, pattern)] = FILES;
    let insider = ("insider", AttackKind::Insider { sender: "node-1".into() });
    let attacks = AttackKind::presets().into_iter().chain([insider]).map(|(name, kind)| {
        let kind = Value::try_from(kind).expect("an attack can be written as TOML").to_string();
        (format!("attack-{name}"), pattern.replace("NAME", name).replace("\"KIND\"", &kind))
    });
    let preset = |(name, text): (String, String)| {
        let file: Table = text.parse().expect("presets are well formed");
        Preset { name, title: file["title"].as_str().expect("a title is text").into(), text }
    };
    files.into_iter().map(|(name, text)| (name.into(), text.into())).chain(attacks).map(preset).collect()
}
