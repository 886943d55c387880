# Each file of changes in inbox/ is applied to the Orders table, whole or not at all.
flows:
  orders:
    trigger: {from: inbox, match: "*.csv", settle: 0s}
    schema: orders
    mapping: orders
    destination: shop
destinations:
  shop: {to: "sqlite:shop.db#Orders", key: [OrderID], errors: order_errors}
