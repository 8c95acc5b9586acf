//! A room in which the channel follows position: rays by the image method, seen from above.
//!
//! Walls reflect, furniture scatters, and people both scatter and shadow the direct path. It has no floor,
//! ceiling, polarisation or antenna pattern, so it shows how methods behave and predicts no real room.

use std::{f64::consts::PI, sync::Arc};

use rand::RngExt;
use tlpha_csi::{
    Complex32, Layout, LayoutError,
    protocol::{FloorPlan, Position, Room, Scenario},
    random::Generator,
};

use crate::medium::{Link, Medium, Purpose, add_path, generator, phasor, random_step};

const LIGHT_M_S: f64 = 299_792_458.0;
const SPACING_HZ: f64 = 312_500.0;
/// Of the amplitude, at each bounce: about that of concrete, averaged over angles.
const WALL_REFLECTION: f64 = -0.65;
const BOUNCES: i32 = 8;
const FURNITURE: usize = 20;
const FURNITURE_CROSS_SECTION_M2: f64 = 0.5;
const PERSON_CROSS_SECTION_M2: f64 = 1.0;
/// A body on the direct path takes this much of its amplitude (6 dB), and fades out over its width.
const SHADOW_DEPTH: f64 = 0.5;
const BODY_RADIUS_M: f64 = 0.25;
/// Things stand at different heights, so no two are ever nearer than this.
const HEIGHT_DIFFERENCE_M: f64 = 0.7;
const WALL_MARGIN_M: f64 = 0.3;

#[derive(Clone)]
pub struct RoomMedium(Arc<Geometry>);

struct Geometry {
    layout: Arc<Layout>,
    seed: u64,
    size_m: [f64; 2],
    wavelength_m: f64,
    receiver: Position,
    furniture: Vec<Position>,
    /// Each person's start and velocity. They turn at the walls like billiard balls.
    people: Vec<(Position, [f64; 2])>,
}

impl RoomMedium {
    pub fn new(scenario: &Scenario, room: &Room) -> Result<Self, LayoutError> {
        let subcarriers = (-26..=26).filter(|&index| index != 0).collect();
        let (rx, tx) = (scenario.antennas as usize, scenario.transmit_antennas as usize);
        let random = &mut generator(scenario.seed, Purpose::World, 0);
        Ok(Self(Arc::new(Geometry {
            layout: Arc::new(Layout::new(subcarriers, Some(SPACING_HZ), rx, tx)?),
            seed: scenario.seed,
            size_m: room.size_m,
            wavelength_m: LIGHT_M_S / room.carrier_hz,
            receiver: anywhere(room.size_m, random),
            furniture: (0..FURNITURE).map(|_| anywhere(room.size_m, random)).collect(),
            people: (0..room.people)
                .map(|_| (anywhere(room.size_m, random), random_step(room.walking_speed_m_s, random)))
                .collect(),
        })))
    }
}

impl Medium for RoomMedium {
    fn layout(&self) -> &Arc<Layout> {
        &self.0.layout
    }

    fn fft_size(&self) -> usize {
        64
    }

    fn transmitter(&self, number: u32) -> Box<dyn Link> {
        let position = anywhere(self.0.size_m, &mut generator(self.0.seed, Purpose::Link, number));
        Box::new(RoomLink::new(self.0.clone(), position))
    }

    fn floor_plan(&self, time_s: f64) -> Option<FloorPlan> {
        let people = self.0.people_at(time_s).collect();
        Some(FloorPlan { size_m: self.0.size_m, receiver: self.0.receiver, people, transmitters: Vec::new() })
    }
}

impl Geometry {
    fn people_at(&self, time_s: f64) -> impl Iterator<Item = Position> {
        self.people.iter().map(move |(start, velocity)| {
            [0, 1].map(|axis| {
                let side = self.size_m[axis];
                side - ((start[axis] + velocity[axis] * time_s).rem_euclid(2.0 * side) - side).abs()
            })
        })
    }

    /// The two ends of each chain. Antennas stand half a wavelength apart.
    fn antenna_pairs(&self, sender: Position) -> impl Iterator<Item = (Position, Position)> {
        let antenna = |[x, y]: Position, number: usize| [x + number as f64 * self.wavelength_m / 2.0, y];
        let rx = self.layout.rx();
        (0..self.layout.chains()).map(move |chain| (antenna(sender, chain / rx), antenna(self.receiver, chain % rx)))
    }

    fn add_ray(&self, chain: &mut [Complex32], amplitude: f64, length_m: f64) {
        let gain = phasor(-length_m / self.wavelength_m) * amplitude as f32;
        add_path(chain, self.layout.subcarriers(), gain, length_m / LIGHT_M_S * SPACING_HZ);
    }

    /// The bistatic radar equation, in the units where a direct path has amplitude 1/distance.
    fn add_echo(&self, chain: &mut [Complex32], [from, by, to]: [Position; 3], cross_section_m2: f64) {
        let (there, back) = (distance(from, by), distance(by, to));
        self.add_ray(chain, (cross_section_m2 / (4.0 * PI)).sqrt() / (there * back), there + back);
    }

    fn still_response(&self, sender: Position) -> Vec<Complex32> {
        let mut values = vec![Complex32::ZERO; self.layout.values_per_frame()];
        let chains = values.chunks_exact_mut(self.layout.subcarriers().len());
        for (chain, (from, to)) in chains.zip(self.antenna_pairs(sender)) {
            for across in -BOUNCES..=BOUNCES {
                let remaining = BOUNCES - across.abs();
                for along in -remaining..=remaining {
                    let image = [mirror(from[0], self.size_m[0], across), mirror(from[1], self.size_m[1], along)];
                    let length_m = distance(image, to);
                    self.add_ray(chain, WALL_REFLECTION.powi(across.abs() + along.abs()) / length_m, length_m);
                }
            }
            for &piece in &self.furniture {
                self.add_echo(chain, [from, piece, to], FURNITURE_CROSS_SECTION_M2);
            }
        }
        values
    }
}

struct RoomLink {
    room: Arc<Geometry>,
    position: Position,
    /// The response of the room without people.
    still: Vec<Complex32>,
    /// Brings that to unit mean power, so that every device has the scenario's SNR.
    gain: f32,
}

impl RoomLink {
    fn new(room: Arc<Geometry>, position: Position) -> Self {
        let still = room.still_response(position);
        let gain = (still.len() as f32 / still.iter().map(Complex32::norm_sqr).sum::<f32>()).sqrt();
        Self { room, position, still, gain }
    }
}

impl Link for RoomLink {
    fn estimate(&self, time_s: f64, _: &mut Generator) -> Vec<Complex32> {
        let mut values = self.still.clone();
        let chains = values.chunks_exact_mut(self.room.layout.subcarriers().len());
        for (chain, (from, to)) in chains.zip(self.room.antenna_pairs(self.position)) {
            let mut unshadowed = 1.0;
            for person in self.room.people_at(time_s) {
                self.room.add_echo(chain, [from, person, to], PERSON_CROSS_SECTION_M2);
                unshadowed *= 1.0 - SHADOW_DEPTH * (-(clearance(from, to, person) / BODY_RADIUS_M).powi(2)).exp();
            }
            self.room.add_ray(chain, (unshadowed - 1.0) / distance(from, to), distance(from, to));
        }
        values.iter_mut().for_each(|value| *value *= self.gain);
        values
    }

    fn neighbour(&self, wavelengths: f64, random: &mut Generator) -> Box<dyn Link> {
        let step = random_step(wavelengths * self.room.wavelength_m, random);
        let position = [0, 1].map(|axis| {
            // Step the other way where a wall is in the way.
            let (ahead, side) = (self.position[axis] + step[axis], self.room.size_m[axis]);
            if (0.0..=side).contains(&ahead) { ahead } else { (ahead - 2.0 * step[axis]).clamp(0.0, side) }
        });
        Box::new(Self::new(self.room.clone(), position))
    }

    fn position(&self) -> Option<Position> {
        Some(self.position)
    }

    fn move_to(&mut self, position: Position) {
        let inside = [0, 1].map(|axis| position[axis].max(0.0).min(self.room.size_m[axis]));
        *self = Self::new(self.room.clone(), inside);
    }
}

fn anywhere(size_m: [f64; 2], random: &mut Generator) -> Position {
    size_m.map(|side| random.random_range(WALL_MARGIN_M..side - WALL_MARGIN_M))
}

fn distance(a: Position, b: Position) -> f64 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + HEIGHT_DIFFERENCE_M.powi(2)).sqrt()
}

/// The image of `coordinate` after this many bounces between walls at 0 and `side`.
fn mirror(coordinate: f64, side: f64, bounces: i32) -> f64 {
    f64::from(bounces) * side + if bounces % 2 == 0 { coordinate } else { side - coordinate }
}

/// How far `point` is from the segment between `from` and `to`.
fn clearance(from: Position, to: Position, point: Position) -> f64 {
    let (path, offset) = ([0, 1].map(|axis| to[axis] - from[axis]), [0, 1].map(|axis| point[axis] - from[axis]));
    let length_squared = (path[0].powi(2) + path[1].powi(2)).max(f64::EPSILON);
    let along = ((offset[0] * path[0] + offset[1] * path[1]) / length_squared).clamp(0.0, 1.0);
    (offset[0] - along * path[0]).hypot(offset[1] - along * path[1])
}
