//! The part of UHD's C API that we use, as its headers declare it from 4.1 on, and the search for the library.

use std::{
    ffi::{OsString, c_char, c_int, c_void},
    sync::OnceLock,
};

use libloading::Library;

use crate::UhdError;

/// Names the library to load, in place of the search.
pub const LIBRARY_VARIABLE: &str = "TLPHA_UHD_LIBRARY";
/// The library's name carries its version, and the plain name comes only with the headers.
const NEWEST_MINOR_VERSION: u32 = 24;

pub type Handle = *mut c_void;
pub type Status = c_int;
pub type Text = *const c_char;
pub type Free = unsafe extern "C" fn(*mut Handle) -> Status;
pub type LastError = unsafe extern "C" fn(Handle, *mut c_char, usize) -> Status;

#[repr(C)]
pub struct StreamArgs {
    pub cpu_format: Text,
    pub otw_format: Text,
    pub args: Text,
    pub channel_list: *const usize,
    pub n_channels: c_int,
}

#[repr(C)]
pub struct StreamCommand {
    pub stream_mode: c_int,
    pub num_samps: usize,
    pub stream_now: bool,
    pub time_spec_full_secs: i64,
    pub time_spec_frac_secs: f64,
}

#[repr(C)]
pub struct TuneRequest {
    pub target_freq: f64,
    pub rf_freq_policy: c_int,
    pub rf_freq: f64,
    pub dsp_freq_policy: c_int,
    pub dsp_freq: f64,
    pub args: Text,
}

/// Five frequencies, which we read back by other calls.
pub type TuneResult = [f64; 5];

/// A table of functions, each named as in C after `uhd_`. `xx` stands for `rx` or `tx`.
macro_rules! functions {
    ($table:ident { $($name:ident($($argument:ty),*);)* }) => {
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> Status,)*
        }

        impl $table {
            fn load(library: &Library, direction: &str) -> Result<Self, UhdError> {
                Ok(Self {
                    $($name: {
                        let name = concat!("uhd_", stringify!($name)).replace("xx", direction);
                        // SAFETY: the type is the header's, and the library stays loaded for as long as the table lives.
                        let symbol = unsafe { library.get(name.as_str()) };
                        *symbol.map_err(|_| UhdError::Library(format!("the library lacks {name}")))?
                    },)*
                })
            }
        }
    };
}

functions!(Common {
    get_last_error(*mut c_char, usize);
    get_version_string(*mut c_char, usize);
    string_vector_make(*mut Handle);
    string_vector_free(*mut Handle);
    string_vector_size(Handle, *mut usize);
    string_vector_at(Handle, usize, *mut c_char, usize);
    sensor_value_make(*mut Handle);
    sensor_value_free(*mut Handle);
    sensor_value_to_bool(Handle, *mut bool);
    subdev_spec_make(*mut Handle, Text);
    subdev_spec_free(*mut Handle);
    usrp_find(Text, *mut Handle);
    usrp_make(*mut Handle, Text);
    usrp_free(*mut Handle);
    usrp_last_error(Handle, *mut c_char, usize);
    usrp_get_num_mboards(Handle, *mut usize);
    usrp_get_mboard_name(Handle, usize, *mut c_char, usize);
    usrp_get_master_clock_rate(Handle, usize, *mut f64);
    usrp_get_mboard_sensor_names(Handle, usize, *mut Handle);
    usrp_get_mboard_sensor(Handle, Text, usize, *mut Handle);
    usrp_set_clock_source(Handle, Text, usize);
    usrp_set_time_source(Handle, Text, usize);
    usrp_get_time_now(Handle, usize, *mut i64, *mut f64);
    usrp_set_time_now(Handle, i64, f64, usize);
    usrp_set_time_unknown_pps(Handle, i64, f64);
    usrp_get_time_synchronized(Handle, *mut bool);
    rx_streamer_issue_stream_cmd(Handle, *const StreamCommand);
    rx_streamer_recv(Handle, *mut *mut c_void, usize, *mut Handle, f64, bool, *mut usize);
    rx_metadata_make(*mut Handle);
    rx_metadata_free(*mut Handle);
    rx_metadata_error_code(Handle, *mut c_int);
    rx_metadata_out_of_sequence(Handle, *mut bool);
    rx_metadata_has_time_spec(Handle, *mut bool);
    rx_metadata_time_spec(Handle, *mut i64, *mut f64);
    tx_streamer_send(Handle, *mut *const c_void, usize, *mut Handle, f64, *mut usize);
    tx_streamer_recv_async_msg(Handle, *mut Handle, f64, *mut bool);
    tx_metadata_make(*mut Handle, bool, i64, f64, bool, bool);
    tx_metadata_free(*mut Handle);
    async_metadata_make(*mut Handle);
    async_metadata_free(*mut Handle);
    async_metadata_event_code(Handle, *mut c_int);
});

functions!(Directed {
    usrp_set_xx_subdev_spec(Handle, Handle, usize);
    usrp_get_xx_num_channels(Handle, *mut usize);
    usrp_set_xx_rate(Handle, f64, usize);
    usrp_get_xx_rate(Handle, usize, *mut f64);
    usrp_set_xx_freq(Handle, *mut TuneRequest, usize, *mut TuneResult);
    usrp_get_xx_freq(Handle, usize, *mut f64);
    usrp_set_xx_gain(Handle, f64, usize, Text);
    usrp_set_normalized_xx_gain(Handle, f64, usize);
    usrp_get_xx_gain(Handle, usize, Text, *mut f64);
    usrp_set_xx_antenna(Handle, Text, usize);
    usrp_get_xx_bandwidth(Handle, usize, *mut f64);
    usrp_get_xx_sensor_names(Handle, usize, *mut Handle);
    usrp_get_xx_sensor(Handle, Text, usize, *mut Handle);
    usrp_get_xx_stream(Handle, *mut StreamArgs, Handle);
    xx_streamer_make(*mut Handle);
    xx_streamer_free(*mut Handle);
    xx_streamer_last_error(Handle, *mut c_char, usize);
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Receive,
    Transmit,
}

pub struct Api {
    pub common: Common,
    directed: [Directed; 2],
    pub name: String,
    _library: Library,
}

impl Api {
    /// Loads the library at the first call. It is never unloaded, since UHD keeps threads running.
    pub fn get() -> Result<&'static Self, UhdError> {
        static API: OnceLock<Result<Api, UhdError>> = OnceLock::new();
        API.get_or_init(Self::load).as_ref().map_err(Clone::clone)
    }

    pub fn directed(&self, direction: Direction) -> &Directed {
        &self.directed[direction as usize]
    }

    fn load() -> Result<Self, UhdError> {
        let names = std::env::var_os(LIBRARY_VARIABLE).map_or_else(usual_names, |name| vec![name]);
        let mut first_failure = None;
        for name in names {
            // SAFETY: loading runs UHD's initialisers, which only register its drivers and modules.
            match unsafe { Library::new(&name) } {
                Ok(library) => {
                    let directed = [Directed::load(&library, "rx")?, Directed::load(&library, "tx")?];
                    let (common, name) = (Common::load(&library, "")?, name.display().to_string());
                    return Ok(Self { common, directed, name, _library: library });
                }
                Err(error) => {
                    first_failure = first_failure.or(std::error::Error::source(&error).map(ToString::to_string))
                }
            }
        }
        Err(UhdError::Library(first_failure.unwrap_or_else(|| "not found".into())))
    }
}

fn usual_names() -> Vec<OsString> {
    let mut names = vec![libloading::library_filename("uhd")];
    if cfg!(target_os = "macos") {
        names.extend(
            ["/opt/homebrew", "/opt/local", "/usr/local"].map(|prefix| format!("{prefix}/lib/libuhd.dylib").into()),
        );
    } else {
        names.extend((1..=NEWEST_MINOR_VERSION).rev().map(|minor| format!("libuhd.so.4.{minor}.0").into()));
    }
    names
}
