//! `gmirc view`. `.ci/view` tries the page in a browser.

use crate::{assert_has, gmirc};

#[test]
fn a_bitfield_extract_descends_from_its_mask() {
    let page = gmirc(&["view", "-mcpu=gfx900", "fixtures/command-line/seeing-why.mir"], b"").stdout;
    let origin = |opcode: &str| {
        let line = page.lines().find(|line| line.starts_with("<p data-origin") && line.contains(opcode));
        line.and_then(|line| line.split('"').nth(1)).unwrap_or_else(|| panic!("no {opcode} in {page}"))
    };
    assert_eq!([origin("G_UBFX"), origin("V_BFE_U32")], [origin("G_AND"); 2]);
    assert_ne!(origin("G_LSHR"), origin("G_AND"));
    assert_has(&page, "<b class=\"vgpr\">%word</b>");
    assert_has(&page, "extract-mask-of-shift");
    assert!(!page.contains("src=") && !page.contains("href="), "the page needs no other file");
}

#[test]
fn names_stay_text() {
    let text = "---\nname: '<i>&\"'\nbody: |\n  bb.0.<u>:\n    INLINEASM &\"<s>\", 1\n";
    let page = gmirc(&["view", "-mcpu=gfx900", "-"], text.as_bytes()).stdout;
    for tag in ["i", "u", "s"] {
        assert_has(&page, &format!("&lt;{tag}&gt;"));
        assert!(!page.contains(&format!("<{tag}>")));
    }
}
