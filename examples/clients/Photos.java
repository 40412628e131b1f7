import java.sql.*;

public class Photos {
    public static void main(String[] captions) throws SQLException {
        String sql = "INSERT INTO photo (caption) VALUES (?)";
        try (Connection db = DriverManager.getConnection(System.getenv("JDBC_URL"));
             PreparedStatement insert = db.prepareStatement(sql, new String[] {"id"})) {
            for (String caption : captions) {
                insert.setString(1, caption);
                insert.addBatch();
            }
            insert.executeBatch();
            ResultSet keys = insert.getGeneratedKeys();
            while (keys.next()) {
                System.out.println(keys.getLong("id"));
            }
        }
    }
}
