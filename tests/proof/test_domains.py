import pytest

from app.proof.history.domains import domains_in


@pytest.mark.parametrize(
    ("code", "domains"),
    [
        ('group = "education" if email.endswith(".edu") else "standard"', ["example.edu"]),
        ("if (user.email.toLowerCase().endsWith('@Acme.com')) return free;", ["acme.com"]),
        ('if (email.split("@")[1] === "gmail.com") refuse();', ["gmail.com"]),
        ('if "@mailinator.com" in body["email"]:', ["mailinator.com"]),
        ('if email.endswith((".ac.uk", ".edu")):', ["example.ac.uk"]),
        ('if (!email.includes("@") || !email.includes(".")) refuse();', []),
        ('send(email); if (file.endsWith(".png")) attach();', []),
        ('if mail_kind == "order.paid":', []),
    ],
)
def test_a_domain_counts_where_an_address_is_tested_for_it(code, domains):
    assert domains_in(code) == domains
