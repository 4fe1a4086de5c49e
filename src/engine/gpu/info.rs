//! A GPU, as the user is told of it.

use std::fmt;

use serde::Serialize;

#[derive(Serialize)]
pub struct GpuInfo {
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `other` or `software`.
    pub kind: &'static str,
    /// `vulkan`, `metal` or `dx12`.
    pub backend: &'static str,
    pub driver: String,
}

impl GpuInfo {
    /// Whether it is only a driver that runs shaders on the processor.
    pub fn is_software(&self) -> bool {
        self.kind == "software"
    }

    pub fn warning(&self) -> Option<String> {
        self.is_software().then(|| {
            format!(
                "the only GPU is {}, a software device, which is far slower than the device cpu",
                self.name
            )
        })
    }
}

impl fmt::Display for GpuInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}, through {}", self.name, self.kind, self.backend)
    }
}
