// Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument.
import java.sql.*;

public class Api {
    public static void main(String[] arguments) throws SQLException {
        try (Connection db = DriverManager.getConnection(System.getenv("JDBC_URL"))) {
            if (arguments.length > 0) {
                PreparedStatement delete = db.prepareStatement("DELETE FROM comment WHERE id = ?");
                delete.setLong(1, Long.parseLong(arguments[0]));
                delete.execute();
                return;
            }
            ResultSet nested = db.createStatement().executeQuery("""
                WITH p AS (INSERT INTO photo (caption) VALUES ('harbour') RETURNING id),
                     c AS (INSERT INTO comment (photo_id) SELECT id FROM p, generate_series(1, 200) RETURNING *)
                SELECT json_build_object('id', photo_id, 'comments', json_agg(c)) FROM c GROUP BY photo_id""");
            nested.next();
            System.out.println(nested.getString(1));
        }
    }
}
