//! Gives the shared library the name that programs will load it by.

fn main() {
    // The 0 is the ABI's version: it changes only when a built program would break.
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => {
            println!("cargo:rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libturnrecord.0.dylib")
        }
        _ => println!("cargo:rustc-cdylib-link-arg=-Wl,-soname,libturnrecord.so.0"),
    }
}
