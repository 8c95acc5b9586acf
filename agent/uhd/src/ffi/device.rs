//! A radio's controls.

use std::{
    ffi::{CStr, c_int},
    mem::ManuallyDrop,
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::{
    Owned, RadioTime,
    api::{Api, Directed, Direction, Handle, Status, TuneRequest},
    c_text, call, check_global, read_strings, read_text,
};
use crate::UhdError;

const ALL_BOARDS: usize = usize::MAX;
const POLICY_AUTO: c_int = b'A' as c_int;
const POLICY_MANUAL: c_int = b'M' as c_int;

/// The C API keeps all radios in one map that it does not lock, and one error text per radio.
pub(super) fn control_lock() -> MutexGuard<'static, ()> {
    static CONTROL: Mutex<()> = Mutex::new(());
    CONTROL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The device arguments of each radio that matches `args`.
pub fn find_radios(args: &str) -> Result<Vec<String>, UhdError> {
    let (api, args) = (Api::get()?, c_text("args", args)?);
    read_strings(api, |list| check_global(api, "search for radios", call!(api.common, usrp_find(args.as_ptr(), list))))
}

pub struct Device {
    pub(super) api: &'static Api,
    usrp: ManuallyDrop<Owned>,
}

// SAFETY: every use of the handle holds `control_lock`.
unsafe impl Sync for Device {}

impl Drop for Device {
    fn drop(&mut self) {
        let _control = control_lock();
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.usrp) };
    }
}

impl Device {
    pub fn open(args: &str) -> Result<Self, UhdError> {
        let (api, c_args, _control) = (Api::get()?, c_text("args", args)?, control_lock());
        let make = |out| call!(api.common, usrp_make(out, c_args.as_ptr()));
        match Owned::make(api, "open the radio", api.common.usrp_free, make) {
            Err(UhdError::Call { message, .. }) if message.contains("No devices found") => {
                Err(UhdError::NoRadio(args.into()))
            }
            made => Ok(Self { api, usrp: ManuallyDrop::new(made?) }),
        }
    }

    /// The caller must hold `control_lock` while it uses this.
    pub(super) fn handle(&self) -> Handle {
        self.usrp.handle
    }

    fn control(&self, action: &'static str, call: impl FnOnce(Handle) -> Status) -> Result<(), UhdError> {
        let _control = control_lock();
        self.usrp.check(self.api.common.usrp_last_error, action, call(self.usrp.handle))
    }

    fn read<T: Default>(
        &self,
        action: &'static str,
        call: impl FnOnce(Handle, *mut T) -> Status,
    ) -> Result<T, UhdError> {
        let mut value = T::default();
        self.control(action, |usrp| call(usrp, &mut value))?;
        Ok(value)
    }

    pub fn boards(&self) -> Result<usize, UhdError> {
        self.read("count the radios", |usrp, out| call!(self.api.common, usrp_get_num_mboards(usrp, out)))
    }

    /// Such as `B210`.
    pub fn model(&self) -> String {
        let _control = control_lock();
        read_text(|buffer, length| call!(self.api.common, usrp_get_mboard_name(self.handle(), 0, buffer, length)))
    }

    pub fn master_clock_hz(&self) -> Result<f64, UhdError> {
        self.read("read the master clock", |usrp, out| call!(self.api.common, usrp_get_master_clock_rate(usrp, 0, out)))
    }

    pub fn set_clock_source(&self, source: &str) -> Result<(), UhdError> {
        let (c, source) = (&self.api.common, c_text("clock", source)?);
        self.control("set the clock source", |usrp| call!(c, usrp_set_clock_source(usrp, source.as_ptr(), ALL_BOARDS)))
    }

    pub fn set_time_source(&self, source: &str) -> Result<(), UhdError> {
        let (c, source) = (&self.api.common, c_text("time", source)?);
        self.control("set the time source", |usrp| call!(c, usrp_set_time_source(usrp, source.as_ptr(), ALL_BOARDS)))
    }

    pub fn now(&self) -> Result<RadioTime, UhdError> {
        let (c, mut time) = (&self.api.common, RadioTime::default());
        self.control("read the time", |usrp| {
            call!(c, usrp_get_time_now(usrp, 0, &mut time.seconds, &mut time.fraction))
        })?;
        Ok(time)
    }

    pub fn reset_time(&self) -> Result<(), UhdError> {
        self.control("set the time", |usrp| call!(self.api.common, usrp_set_time_now(usrp, 0, 0.0, ALL_BOARDS)))
    }

    /// Takes up to two seconds. Returns whether all radios then agree on the time.
    pub fn reset_time_at_pps(&self) -> Result<bool, UhdError> {
        let c = &self.api.common;
        self.control("set the time at a PPS edge", |usrp| call!(c, usrp_set_time_unknown_pps(usrp, 0, 0.0)))?;
        self.read("compare the radios' times", |usrp, out| call!(c, usrp_get_time_synchronized(usrp, out)))
    }

    pub fn reference_locked(&self, board: usize) -> Result<bool, UhdError> {
        let (c, name) = (&self.api.common, c"ref_locked");
        let list = |usrp, out| call!(c, usrp_get_mboard_sensor_names(usrp, board, out));
        self.locked(name, list, |usrp, out| call!(c, usrp_get_mboard_sensor(usrp, name.as_ptr(), board, out)))
    }

    /// True on a radio without that sensor.
    fn locked(
        &self,
        name: &CStr,
        list: impl FnOnce(Handle, *mut Handle) -> Status,
        read: impl FnOnce(Handle, *mut Handle) -> Status,
    ) -> Result<bool, UhdError> {
        let (c, action) = (&self.api.common, "read a sensor");
        let names = read_strings(self.api, |out| self.control("list the sensors", |usrp| list(usrp, out)))?;
        if !names.iter().any(|listed| listed.as_bytes() == name.to_bytes()) {
            return Ok(true);
        }
        let mut sensor = Owned::make(self.api, action, c.sensor_value_free, |out| call!(c, sensor_value_make(out)))?;
        self.control(action, |usrp| read(usrp, &mut sensor.handle))?;
        let mut locked = false;
        check_global(self.api, action, call!(c, sensor_value_to_bool(sensor.handle, &mut locked)))?;
        Ok(locked)
    }

    pub fn set_subdevice(&self, direction: Direction, markup: &str) -> Result<(), UhdError> {
        let (c, markup, action) = (&self.api.common, c_text("subdev", markup)?, "choose the subdevice");
        let spec =
            Owned::make(self.api, action, c.subdev_spec_free, |out| call!(c, subdev_spec_make(out, markup.as_ptr())))?;
        self.control(action, |usrp| {
            call!(self.api.directed(direction), usrp_set_xx_subdev_spec(usrp, spec.handle, ALL_BOARDS))
        })
    }

    pub fn channel_count(&self, direction: Direction) -> Result<usize, UhdError> {
        self.read("count the channels", |usrp, out| {
            call!(self.api.directed(direction), usrp_get_xx_num_channels(usrp, out))
        })
    }

    pub fn channel(&self, direction: Direction, number: usize) -> Channel<'_> {
        Channel { device: self, c: self.api.directed(direction), number }
    }
}

pub struct Channel<'a> {
    device: &'a Device,
    c: &'static Directed,
    number: usize,
}

impl Channel<'_> {
    pub fn set_rate(&self, rate_hz: f64) -> Result<(), UhdError> {
        self.device.control("set the rate", |usrp| call!(self.c, usrp_set_xx_rate(usrp, rate_hz, self.number)))
    }

    pub fn rate_hz(&self) -> Result<f64, UhdError> {
        self.device.read("read the rate", |usrp, out| call!(self.c, usrp_get_xx_rate(usrp, self.number, out)))
    }

    pub fn bandwidth_hz(&self) -> Result<f64, UhdError> {
        self.device.read("read the bandwidth", |usrp, out| call!(self.c, usrp_get_xx_bandwidth(usrp, self.number, out)))
    }

    /// Returns the frequency reached.
    pub fn tune(&self, frequency_hz: f64, lo_offset_hz: f64) -> Result<f64, UhdError> {
        let mut request = TuneRequest {
            target_freq: frequency_hz,
            rf_freq_policy: if lo_offset_hz == 0.0 { POLICY_AUTO } else { POLICY_MANUAL },
            rf_freq: frequency_hz + lo_offset_hz,
            dsp_freq_policy: POLICY_AUTO,
            dsp_freq: 0.0,
            args: c"".as_ptr(),
        };
        self.device
            .read("tune", |usrp, result| call!(self.c, usrp_set_xx_freq(usrp, &mut request, self.number, result)))?;
        self.device.read("read the frequency", |usrp, out| call!(self.c, usrp_get_xx_freq(usrp, self.number, out)))
    }

    pub fn oscillator_locked(&self) -> Result<bool, UhdError> {
        let name = c"lo_locked";
        let list = |usrp, out| call!(self.c, usrp_get_xx_sensor_names(usrp, self.number, out));
        self.device
            .locked(name, list, |usrp, out| call!(self.c, usrp_get_xx_sensor(usrp, name.as_ptr(), self.number, out)))
    }

    pub fn set_gain(&self, gain_db: f64) -> Result<(), UhdError> {
        self.device
            .control("set the gain", |usrp| call!(self.c, usrp_set_xx_gain(usrp, gain_db, self.number, c"".as_ptr())))
    }

    /// From 0 for the lowest gain to 1 for the highest.
    pub fn set_relative_gain(&self, share: f64) -> Result<(), UhdError> {
        self.device.control("set the gain", |usrp| call!(self.c, usrp_set_normalized_xx_gain(usrp, share, self.number)))
    }

    pub fn gain_db(&self) -> Result<f64, UhdError> {
        self.device
            .read("read the gain", |usrp, out| call!(self.c, usrp_get_xx_gain(usrp, self.number, c"".as_ptr(), out)))
    }

    pub fn set_antenna(&self, name: &str) -> Result<(), UhdError> {
        let name = c_text("antenna", name)?;
        self.device
            .control("choose the antenna", |usrp| call!(self.c, usrp_set_xx_antenna(usrp, name.as_ptr(), self.number)))
    }
}
