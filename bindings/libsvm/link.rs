//! How each layout's library is linked.

fn main() {
    println!("cargo::rerun-if-changed=../link.rs");
    // The first is Debian's name for 3.24, so `LD_PRELOAD` also serves a client that opens it by name.
    let soname = if env!("CARGO_PKG_NAME") == "svm324" { "libsvm.so.3" } else { "libsvm.so.4" };
    match &*std::env::var("CARGO_CFG_TARGET_OS").unwrap_or_default() {
        "linux" => {
            println!("cargo::rustc-link-arg=-Wl,-soname,{soname}");
            // Some clients, such as Perl's, count on LIBSVM to bring in the C++ library for them.
            println!(
                "cargo::rustc-link-arg=-Wl,--push-state,--no-as-needed,-l:libstdc++.so.6,--pop-state"
            );
        }
        // LIBSVM has these names on macOS too.
        "macos" => println!("cargo::rustc-link-arg=-Wl,-install_name,@rpath/{soname}"),
        _ => {}
    }
}
