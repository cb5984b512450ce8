VAT = 0.20


def total(q):
    return round(sum(j["pounds"] for j in q["jobs"]) * (1 + VAT), 2)


def quote(q):
    jobs = "\n".join("  {} - £{:.2f}".format(j["what"], j["pounds"]) for j in q["jobs"])
    return (
        "Hi {},\n\nThanks for having us round. Here's the price:\n\n{}\n\n"
        "Total inc. VAT: £{:.2f}\n\nAll waste taken away. Good for 30 days.\n\nDave".format(q["name"], jobs, total(q))
    )


def nudge(q):
    return "Hi {},\n\nJust checking you got our quote for £{:.2f}. Any questions, give me a ring.\n\nDave".format(
        q["name"],
        total(q),
    )
