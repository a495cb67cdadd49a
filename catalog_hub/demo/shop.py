"""Defines the invented shop: its teams, its glossary and its tables."""

from typing import NamedTuple

from integrations.connectors.datahub.urns import DatasetKey

DATASOURCES = {"warehouse": "snowflake", "storefront": "postgres"}
# This maps each domain to the team that owns its tables.
OWNERS = {"Sales": "sales-data@example.com", "Finance": "finance-data@example.com", "Supply": "supply-data@example.com"}
GLOSSARY_FOLDER = "Commerce"
TERMS = {
    "Customer": "A person who has an account, or has ordered without one.",
    "Order": "What a customer has bought in one checkout.",
    "Net revenue": "What was paid, less tax and refunds.",
    "SKU": "The code of one product in one size and colour.",
}


class Column(NamedTuple):
    name: str
    type: str
    description: str = ""
    tag: str = ""
    term: str = ""


class ShopTable(NamedTuple):
    datasource: str
    name: str
    domain: str
    description: str
    columns: list[Column]
    tag: str = ""
    term: str = ""
    deprecation: str = ""

    @property
    def urn(self) -> str:
        return DatasetKey(DATASOURCES[self.datasource], self.name, "PROD").urn

    @property
    def reference(self) -> dict[str, str]:
        """Return the table as a result names its asset."""
        return {"datasource": self.datasource, "name": self.name}

    def __str__(self) -> str:
        """Return the table as `catalog-hub check` names it."""
        return f"{self.datasource}:{self.name}"


_ORDER_ID = Column("order_id", "NUMBER", "As printed on the receipt.", term="Order")
_CUSTOMER_ID = Column("customer_id", "NUMBER", term="Customer")
_SKU = Column("sku", "VARCHAR", term="SKU")

ORDERS = ShopTable(
    "warehouse", "shop.sales.orders", "Sales", "One row for each order, from checkout to delivery.",
    [
        _ORDER_ID,
        _CUSTOMER_ID,
        Column("status", "VARCHAR", "placed, paid, shipped or returned."),
        Column("total", "NUMBER(12,2)", "In euros, with tax.", term="Net revenue"),
        Column("ship_to", "VARCHAR", "The delivery address.", tag="PII"),
        Column("ordered_at", "TIMESTAMP_NTZ", "In UTC."),
    ],
    tag="Tier 1", term="Order",
)  # fmt: skip
CUSTOMERS = ShopTable(
    "warehouse", "shop.sales.customers", "Sales", "Everyone who has ordered, with duplicate accounts merged.",
    [
        _CUSTOMER_ID,
        Column("email", "VARCHAR", "In lower case.", tag="PII"),
        Column("country", "VARCHAR", "ISO 3166-1 alpha-2."),
        Column("first_ordered_at", "TIMESTAMP_NTZ"),
    ],
    tag="Tier 1", term="Customer",
)  # fmt: skip
ORDER_LINES = ShopTable(
    "warehouse", "shop.sales.order_lines", "Sales", "Each product in each order, at the price that was paid.",
    [Column("line_id", "NUMBER"), _ORDER_ID, _SKU, Column("quantity", "NUMBER"), Column("price", "NUMBER(12,2)")],
)  # fmt: skip
OLD_ORDERS = ShopTable(
    "warehouse", "shop.sales.orders_v1", "Sales", "Orders as the first checkout recorded them.",
    [_ORDER_ID, Column("amount", "FLOAT")],
    deprecation="No longer loaded. Read shop.sales.orders.",
)  # fmt: skip
PAYMENTS = ShopTable(
    "warehouse", "shop.finance.payments", "Finance", "Charges as the payment provider settled them.",
    [
        Column("payment_id", "VARCHAR"),
        _ORDER_ID,
        Column("amount", "NUMBER(12,2)", "In euros."),
        Column("card_last_four", "VARCHAR", tag="PII"),
    ],
    tag="Tier 1",
)  # fmt: skip
REFUNDS = ShopTable(
    "warehouse", "shop.finance.refunds", "Finance", "Money that went back to customers.",
    [Column("refund_id", "VARCHAR"), _ORDER_ID, Column("amount", "NUMBER(12,2)"), Column("reason", "VARCHAR")],
)  # fmt: skip
REVENUE = ShopTable(
    "warehouse", "shop.finance.daily_revenue", "Finance", "Net revenue for each day. The monthly close reads this.",
    [Column("day", "DATE"), Column("net_revenue", "NUMBER(14,2)", "In euros.", term="Net revenue")],
    tag="Tier 1", term="Net revenue",
)  # fmt: skip
PRODUCTS = ShopTable(
    "warehouse", "shop.supply.products", "Supply", "Everything that the shop sells or has sold.",
    [_SKU, Column("name", "VARCHAR"), Column("category", "VARCHAR"), Column("list_price", "NUMBER(12,2)")],
)  # fmt: skip
STOCK = ShopTable(
    "warehouse", "shop.supply.stock", "Supply", "What was on the shelves at the last count.",
    [_SKU, Column("on_hand", "NUMBER"), Column("counted_at", "TIMESTAMP_NTZ")],
)  # fmt: skip
SHIPMENTS = ShopTable(
    "warehouse", "shop.supply.shipments", "Supply", "Parcels, as the carriers report them.",
    [Column("shipment_id", "VARCHAR"), _ORDER_ID, Column("carrier", "VARCHAR"), Column("shipped_at", "TIMESTAMP_NTZ")],
)  # fmt: skip
ACCOUNTS = ShopTable(
    "storefront", "web.public.accounts", "Sales", "The storefront's sign-ins.",
    [Column("id", "bigint", term="Customer"), Column("email", "text", tag="PII"), Column("created_at", "timestamptz")],
)  # fmt: skip
CARTS = ShopTable(
    "storefront", "web.public.carts", "Sales", "Baskets that have not been checked out.",
    [Column("id", "uuid"), Column("account_id", "bigint"), Column("updated_at", "timestamptz")],
)  # fmt: skip
# This table is checked, but nobody has added it to the catalog.
GIFT_CARDS = ShopTable("warehouse", "shop.finance.gift_cards", "Finance", "", [Column("code", "VARCHAR")])

# This maps each table's URN to the tables that it is built from.
BUILT_FROM = {
    CUSTOMERS.urn: [ACCOUNTS],
    ORDERS.urn: [CARTS, CUSTOMERS],
    ORDER_LINES.urn: [ORDERS, PRODUCTS],
    SHIPMENTS.urn: [ORDERS],
    REFUNDS.urn: [PAYMENTS],
    REVENUE.urn: [ORDER_LINES, PAYMENTS, REFUNDS],
}

IN_THE_CATALOG = [
    ORDERS, CUSTOMERS, ORDER_LINES, OLD_ORDERS, PAYMENTS, REFUNDS, REVENUE, PRODUCTS, STOCK, SHIPMENTS, ACCOUNTS, CARTS,
]  # fmt: skip
