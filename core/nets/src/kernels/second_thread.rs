//! Lends each calling thread one more.
//!
//! A small network's step forks a dozen times in a millisecond. A pool whose threads sleep between jobs loses more
//! than it gains there, so this thread spins briefly first, and its caller takes back any job it has not begun.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::thread::{self, Thread};

/// A few hundred microseconds of waiting, before either side sleeps.
const SPINS: u32 = 1 << 13;

type Job<'a> = &'a mut (dyn FnMut() + Send);

#[derive(Default)]
struct Mailbox {
    /// The second thread holds this lock for as long as it runs a job.
    job: Mutex<Option<Job<'static>>>,
    posted: AtomicBool,
    closed: AtomicBool,
}

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, Option<Job<'static>>> {
        for _ in 0..SPINS {
            match self.job.try_lock() {
                Ok(job) => return job,
                Err(TryLockError::Poisoned(_)) => break,
                Err(TryLockError::WouldBlock) => std::hint::spin_loop(),
            }
        }
        self.job.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self) {
        let mut idle = 0;
        while !self.closed.load(Ordering::Relaxed) {
            if self.posted.load(Ordering::Relaxed) {
                self.posted.store(false, Ordering::Relaxed);
                let mut held = self.lock();
                if let Some(job) = held.take() {
                    job();
                }
                idle = 0;
            } else if idle < SPINS {
                idle += 1;
                std::hint::spin_loop();
            } else {
                thread::park();
            }
        }
    }
}

/// Ends the loan of a job, even if the caller unwinds.
struct Loan<'a>(&'a Mailbox);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        *self.0.lock() = None;
    }
}

struct SecondThread {
    mailbox: Arc<Mailbox>,
    thread: Thread,
}

impl SecondThread {
    /// Gives `None` on one core, and where there are no threads, as in wasm.
    fn start() -> Option<Self> {
        thread::available_parallelism().ok().filter(|cores| cores.get() > 1)?;
        let mailbox = Arc::new(Mailbox::default());
        let served = mailbox.clone();
        let handle = thread::Builder::new().name("tlpha-nets".to_owned()).spawn(move || served.serve()).ok()?;
        Some(Self { mailbox, thread: handle.thread().clone() })
    }

    /// Offers `job` to the second thread for as long as `work` takes, and waits for it if it was begun.
    fn offer_during(&self, job: Job, work: impl FnOnce()) {
        let loan = Loan(&self.mailbox);
        // SAFETY: only the lifetime changes. The job is used only under the lock, and `loan` takes the lock and
        // removes the job before this function returns or unwinds.
        *self.mailbox.lock() = Some(unsafe { std::mem::transmute::<Job, Job<'static>>(job) });
        self.mailbox.posted.store(true, Ordering::Relaxed);
        self.thread.unpark();
        work();
        drop(loan);
        assert!(!self.mailbox.job.is_poisoned(), "a kernel panicked on the second thread");
    }
}

impl Drop for SecondThread {
    fn drop(&mut self) {
        self.mailbox.closed.store(true, Ordering::Relaxed);
        self.thread.unpark();
    }
}

thread_local! {
    static SECOND_THREAD: Option<SecondThread> = SecondThread::start();
}

/// Runs both, at once if `threads` and a second thread is free.
pub(super) fn both(threads: bool, first: impl FnOnce(), second: impl FnOnce() + Send) {
    let mut second = Some(second);
    let mut second_once = || second.take().map_or((), |second| second());
    match threads {
        true => SECOND_THREAD.with(|thread| match thread {
            Some(thread) => thread.offer_during(&mut second_once, first),
            None => first(),
        }),
        false => first(),
    }
    second_once();
}

#[cfg(test)]
mod tests {
    use super::both;

    #[test]
    fn each_job_runs_exactly_once_whichever_thread_takes_it() {
        let (mut firsts, mut seconds) = (0, 0);
        for round in 0..20_000 {
            let dawdle = || (0..round % 50).for_each(|_| std::hint::spin_loop());
            both(true, || (dawdle(), firsts += 1).1, || seconds += 1);
            assert_eq!((firsts, seconds), (round + 1, round + 1));
        }
    }

    #[test]
    #[should_panic(expected = "kernel")]
    fn a_panic_in_the_second_job_reaches_the_caller() {
        both(true, || std::thread::sleep(std::time::Duration::from_millis(20)), || panic!("a kernel's bug"));
    }
}
