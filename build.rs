//! Links the Linux binary at a fixed address.
//!
//! A binary that can lie anywhere has tens of thousands of pointers that the loader must write at every start,
//! on over a hundred pages. The heap, the stacks and the libraries still lie at random addresses.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |part: &str| std::env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    if target("OS") == "linux" && target("ENV") == "gnu" {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
