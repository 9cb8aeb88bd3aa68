use std::collections::HashSet;

use crate::table;

/// Stored splits depend on these values. If this test fails, change the code back.
#[test]
fn hashes_never_change() {
    let hashes = table("x,name,day\n1.5,Zoë,1970-01-02\n,True,\n").row_hashes();
    assert_eq!(hashes, [0xf688_fd71_7e80_7799, 0x301c_8a83_9557_dc3c]);
}

#[test]
fn order_and_spelling_do_not_count() {
    let mut turned = table("Y;x\nNA;2,50\n\"a\";1e0\n").row_hashes();
    turned.reverse();
    assert_eq!(turned, table("x,y\n1,a\n2.5,\n").row_hashes());
}

#[test]
fn new_rows_leave_old_hashes_alone() {
    let grown = table("x,y\n1.0,a\nb,a\nc,a\n").row_hashes();
    assert_eq!(grown[..1], table("x,y\n1.0,a\n").row_hashes());
}

#[test]
fn rows_of_flags_hash_apart_and_evenly() {
    let flags = |row: u32| (0..12).map(|bit| (row >> bit & 1).to_string()).collect::<Vec<_>>().join(",");
    let rows: Vec<String> = (0..4096).map(flags).collect();
    let hashes = table(format!("a,b,c,d,e,f,g,h,i,j,k,l\n{}", rows.join("\n"))).row_hashes();
    assert_eq!(hashes.iter().collect::<HashSet<_>>().len(), 4096);
    assert!((920..1130).contains(&hashes.iter().filter(|&hash| hash % 4 == 0).count()));
}
