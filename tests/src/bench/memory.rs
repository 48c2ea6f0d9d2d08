//! The most memory that our processes have held, by the kernel's own high-water mark.

use std::fs;
use std::path::Path;
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Peaks {
    pub unpack_mib: u64,
    /// Of any step. Some hold an index.
    pub step_mib: u64,
    pub frontend_mib: u64,
}

/// Does `work`, and looks at every gpufile process on the machine until it is done.
pub fn watch<T: Send>(work: impl FnOnce() -> T + Send) -> (T, Peaks) {
    thread::scope(|scope| {
        let worker = scope.spawn(work);
        let mut peaks = Peaks::default();
        while !worker.is_finished() {
            for process in fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path()) {
                let peak = match fs::read(process.join("cmdline")).unwrap_or_default().as_slice() {
                    b"/gpufile\0step\0unpack\0" => &mut peaks.unpack_mib,
                    line if line.starts_with(b"/gpufile\0step\0") => &mut peaks.step_mib,
                    b"/gpufile\0frontend\0" => &mut peaks.frontend_mib,
                    _ => continue,
                };
                *peak = high_water_mib(&process).unwrap_or(0).max(*peak);
            }
            thread::sleep(INTERVAL);
        }
        peaks.step_mib = peaks.step_mib.max(peaks.unpack_mib);
        (worker.join().expect("a build does not panic"), peaks)
    })
}

fn high_water_mib(process: &Path) -> Option<u64> {
    let status = fs::read_to_string(process.join("status")).ok()?;
    let kibibytes: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes.div_ceil(1024))
}
