//! How a file is saved changes nothing, and a broken document does not hide the next one.

#![no_main]

use std::sync::LazyLock;

use doorward::internals::Offline;

static SERVER: LazyLock<Offline> = LazyLock::new(|| Offline::new(b"").unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (Some(objects), Ok(text)) = (SERVER.explain(bytes), str::from_utf8(bytes)) else {
        return;
    };
    let marked = format!("\u{feff}{text}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(SERVER.explain(&utf16), Some(objects));
    if !text.contains('\r') {
        let crlf = text.replace('\n', "\r\n");
        assert_eq!(SERVER.explain(crlf.as_bytes()), Some(objects));
    }
    let one_more = format!("{text}\n---\napiVersion: v1\nkind: Pod\n");
    let alone = SERVER.explain(format!("{text}\n").as_bytes());
    assert_eq!(SERVER.explain(one_more.as_bytes()), alone.map(|n| n + 1));
});
